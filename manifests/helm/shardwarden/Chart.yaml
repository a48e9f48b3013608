apiVersion: v2
name: shardwarden
description: Places, forms and heals Valkey Clusters that plain Helm charts deploy
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.30.0-0"
