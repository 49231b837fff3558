# The platform's own objects. The label lets an AuthStack be served here.
apiVersion: v1
kind: Namespace
metadata:
  name: sso
  labels: { authloom.io/stacks: 'true' }
---
# A team, which administers only its own organization.
apiVersion: v1
kind: Namespace
metadata:
  name: payments
