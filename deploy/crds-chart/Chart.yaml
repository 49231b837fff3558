apiVersion: v2
name: authloom-crds
description: The custom resource definitions of Authloom's modules
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: '>= 1.30.0-0'
