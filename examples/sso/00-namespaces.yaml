# The platform's own objects, which act as Zitadel's admin.
apiVersion: v1
kind: Namespace
metadata:
  name: sso
---
# A team, which administers only its own organization.
apiVersion: v1
kind: Namespace
metadata:
  name: payments
