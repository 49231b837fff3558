apiVersion: zitadel.truvity.io/v1alpha1
kind: Project
metadata:
  name: storefront
spec:
  organizationRef: acme
  roles: [orders.read, orders.write]
  assertRolesOnAuth: true
