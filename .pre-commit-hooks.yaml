# The files of one run are each other's context, so they must not be split over several runs.
- id: volwarden
  name: volwarden check
  description: Shows what the volwarden webhook would change, deny or warn of in Kubernetes manifests.
  entry: volwarden check
  language: rust
  files: \.ya?ml$
  exclude: (^|/)templates/
  require_serial: true
