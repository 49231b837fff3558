# Who may use and run the project. Each names its project, user and organization by resource name.
apiVersion: zitadel.truvity.io/v1alpha1
kind: UserGrant
metadata:
  name: deployer-orders
  namespace: acme
spec:
  projectRef: storefront
  userRef: deployer
  roleKeys: [orders.read, orders.write]
---
apiVersion: zitadel.truvity.io/v1alpha1
kind: ProjectMember
metadata:
  name: deployer-views
  namespace: acme
spec:
  projectRef: storefront
  userRef: deployer
  roles: [PROJECT_OWNER_VIEWER]
---
apiVersion: zitadel.truvity.io/v1alpha1
kind: ProjectGrant
metadata:
  name: courier-reads-orders
  namespace: acme
spec:
  projectRef: storefront
  grantedOrgRef: courier
  roleKeys: [orders.read]
