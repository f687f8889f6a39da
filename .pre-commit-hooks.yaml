# The files of one run are each other's context, so they must not be split over several runs.
# For a file of a chart or a kustomization, `check` renders whatever that file goes into.
- id: volwarden
  name: volwarden check
  description: Shows what the volwarden webhook would change, deny or warn of in Kubernetes manifests.
  entry: volwarden check --changed
  language: rust
  files: \.ya?ml$|(^|/)templates/.*\.tpl$|(^|/)Kustomization$
  require_serial: true
