apiVersion: v2
name: volwarden
description: An admission webhook that makes Pod volumes safe without breaking Pods
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.29.0-0"
keywords: [admission, webhook, volumes, security]
