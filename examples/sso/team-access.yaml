# What the platform gives a team: an organization, and an account that owns only that.
apiVersion: org.zitadel.m.crossplane.io/v1alpha1
kind: Organization
metadata:
  name: payments
  namespace: sso
spec:
  providerConfigRef: { kind: ClusterProviderConfig, name: company-admin }
  forProvider:
    name: Payments
---
apiVersion: user.zitadel.m.crossplane.io/v1alpha1
kind: MachineUser
metadata:
  name: payments-admin
  namespace: sso
  # The team may refer to it.
  annotations: { authloom.io/allowed-namespaces: payments }
spec:
  providerConfigRef: { kind: ClusterProviderConfig, name: company-admin }
  forProvider:
    orgIdRef: { name: payments }
    userName: payments-admin
    name: Payments in Git
---
apiVersion: org.zitadel.m.crossplane.io/v1alpha1
kind: Member
metadata:
  name: payments-admin
  namespace: sso
spec:
  providerConfigRef: { kind: ClusterProviderConfig, name: company-admin }
  forProvider:
    orgIdRef: { name: payments }
    userIdRef: { name: payments-admin }
    roles: [ORG_OWNER]
---
apiVersion: user.zitadel.m.crossplane.io/v1alpha1
kind: AccessToken
metadata:
  name: payments-admin
  namespace: sso
spec:
  providerConfigRef: { kind: ClusterProviderConfig, name: company-admin }
  writeConnectionSecretToRef: { name: payments-admin }
  forProvider:
    userIdRef: { name: payments-admin }
---
# The team's namespace acts as that account, and never gets the admin's token.
apiVersion: zitadel.m.crossplane.io/v1beta1
kind: ClusterProviderConfig
metadata:
  name: payments
  annotations: { authloom.io/allowed-namespaces: payments }
spec:
  credentials:
    source: Secret
    secretRef: { namespace: sso, name: payments-admin, key: attribute.credentials }
