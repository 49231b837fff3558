apiVersion: v2
name: authloom
description: A Temporal worker that runs a Kubernetes platform's identity layer from custom resources
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: '>= 1.30.0-0'
