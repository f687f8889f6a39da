# The four kinds of image that advice must fit. Each runs its arguments.

advice:numeric-user: &image
  packages: [[openssh-client]]
  accounts: {app: [1000, 1100]}
  user: 1000
advice:named-user: {<<: *image, user: app}
advice:root-stays: {<<: *image, user: ""}
advice:root-switches:
  <<: *image
  packages: [[openssh-client], [gosu]]
  user: ""
  entrypoint: [/start]
  layers:
    - /start: |
        #!/bin/sh
        if [ "$(id -u)" = 0 ]; then
          exec gosu app "$@"
        fi
        exec "$@"
