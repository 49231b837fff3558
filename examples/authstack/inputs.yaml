# What Zitadel needs before it is installed. These values work in the sandbox only.
apiVersion: v1
kind: Secret
metadata:
  name: zitadel-masterkey
  namespace: zitadel
stringData:
  masterkey: only-for-the-sandbox-32-bytes-ok
---
apiVersion: v1
kind: Secret
metadata:
  name: zitadel-db
  namespace: zitadel
stringData:
  dsn: postgresql://zitadel:sandbox@postgres.sandbox.svc:5432/identity?sslmode=disable
