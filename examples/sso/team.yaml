# What the team declares for itself. With no orgId, it lands in its account's organization.
apiVersion: project.zitadel.m.crossplane.io/v1alpha1
kind: Project
metadata:
  name: checkout
  namespace: payments
spec:
  providerConfigRef: { kind: ClusterProviderConfig, name: payments }
  forProvider:
    name: Checkout
---
apiVersion: application.zitadel.m.crossplane.io/v1alpha1
kind: Oidc
metadata:
  name: checkout
  namespace: payments
spec:
  providerConfigRef: { kind: ClusterProviderConfig, name: payments }
  writeConnectionSecretToRef: { name: checkout-oidc }
  forProvider:
    projectIdRef: { name: checkout }
    name: Checkout
    redirectUris: [https://checkout.example.com/callback]
---
# In Zitadel, an organization's owner may delete an app only as an owner of its project too.
apiVersion: project.zitadel.m.crossplane.io/v1alpha1
kind: Member
metadata:
  name: checkout-owner
  namespace: payments
spec:
  providerConfigRef: { kind: ClusterProviderConfig, name: payments }
  # Without Delete, the role outlasts the apps and goes with the project.
  managementPolicies: [Observe, Create, Update]
  forProvider:
    projectIdRef: { name: checkout }
    userIdRef: { namespace: sso, name: payments-admin }
    roles: [PROJECT_OWNER]
