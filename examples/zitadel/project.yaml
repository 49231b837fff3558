# Any namespace may add an app. Grants and memberships are for the first namespace served in it: acme.
# To share it, list every namespace in the annotation authloom.io/allowed-namespaces.
apiVersion: zitadel.truvity.io/v1alpha1
kind: Project
metadata:
  name: storefront
spec:
  organizationRef: acme
  roles: [orders.read, orders.write]
  assertRolesOnAuth: true
