# A web app with a client secret, and a service that authenticates with a key.
apiVersion: zitadel.truvity.io/v1alpha1
kind: OIDCApp
metadata:
  name: web
  namespace: acme
spec:
  project: storefront
  type: confidential
  authMethod: basic
  redirectUris: [https://shop.acme.example/callback]
  postLogoutRedirectUris: [https://shop.acme.example/]
  idTokenRoleAssertion: true
  secretRef:
    name: web-oidc
---
apiVersion: zitadel.truvity.io/v1alpha1
kind: OIDCApp
metadata:
  name: orders
  namespace: acme
spec:
  project: storefront
  type: confidential
  authMethod: private_key_jwt
  redirectUris: [https://orders.acme.example/callback]
  accessTokenType: jwt
  secretRef:
    name: orders-oidc
---
apiVersion: zitadel.truvity.io/v1alpha1
kind: ApplicationKey
metadata:
  name: orders
  namespace: acme
spec:
  projectRef: storefront
  appRef: orders
  expirationDays: 365
  keySecretRef:
    name: orders-key
