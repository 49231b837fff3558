# A sample. The provider gives you the real one.
apiVersion: v1
kind: Secret
metadata:
  name: partner-client
  namespace: sso
stringData:
  secret: only-for-the-sandbox
---
# An external identity provider. Zitadel dials it only when someone chooses it.
apiVersion: org.zitadel.m.crossplane.io/v1alpha1
kind: IdpOidc
metadata:
  name: partner
  namespace: sso
spec:
  providerConfigRef: { kind: ClusterProviderConfig, name: company-admin }
  forProvider:
    orgIdRef: { name: acme }
    name: Partner
    issuer: https://login.partner.example
    clientId: acme
    clientSecretSecretRef: { name: partner-client, key: secret }
    scopes: [openid, profile, email]
    isLinkingAllowed: true
---
# Acme's login demands an authenticator app, and offers that provider.
apiVersion: login.zitadel.m.crossplane.io/v1alpha1
kind: Policy
metadata:
  name: acme
  namespace: sso
spec:
  providerConfigRef: { kind: ClusterProviderConfig, name: company-admin }
  forProvider:
    orgIdRef: { name: acme }
    allowRegister: false
    forceMfa: true
    secondFactors: [SECOND_FACTOR_TYPE_OTP]
    allowExternalIdp: true
    idpsRefs: [{ name: partner }]
---
# Acme's branding.
apiVersion: label.zitadel.m.crossplane.io/v1alpha1
kind: Policy
metadata:
  name: acme
  namespace: sso
spec:
  providerConfigRef: { kind: ClusterProviderConfig, name: company-admin }
  forProvider:
    orgIdRef: { name: acme }
    primaryColor: '#0b7a75'
    disableWatermark: true
    setActive: true
