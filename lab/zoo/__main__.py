from lab import zoo

zoo.fetch()
