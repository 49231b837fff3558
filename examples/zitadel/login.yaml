# These two are the whole instance's. Put your own OAuth app's values into the Secret.
apiVersion: v1
kind: Secret
metadata:
  name: github-oauth
  namespace: acme
stringData:
  id: example-client-id
  secret: example-client-secret
---
apiVersion: zitadel.truvity.io/v1alpha1
kind: IdentityProvider
metadata:
  name: github
spec:
  type: github
  clientIdFromSecret: { namespace: acme, name: github-oauth, key: id }
  clientSecretFromSecret: { namespace: acme, name: github-oauth, key: secret }
  scopes: [openid, profile, email]
  autoCreation: true
---
apiVersion: zitadel.truvity.io/v1alpha1
kind: LoginPolicy
metadata:
  name: default
spec:
  allowExternalIdp: true
  idpProviders: [github]
