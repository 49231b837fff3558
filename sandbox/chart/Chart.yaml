apiVersion: v2
name: zitadel
description: A stand-in for Zitadel's chart, with the same values, objects and hooks. It runs only in the sandbox.
type: application
version: 9.34.1
appVersion: v4.13.0
kubeVersion: '>= 1.30.0-0'
