apiVersion: v2
name: valkey-cluster
description: A small, plain Valkey Cluster, or a primary with replicas, that shardwarden places, forms and heals
type: application
version: 0.1.0
appVersion: "9.1.0"
kubeVersion: ">=1.30.0-0"
