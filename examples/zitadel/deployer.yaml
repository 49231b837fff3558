# A service account, with a key and a personal access token.
apiVersion: zitadel.truvity.io/v1alpha1
kind: MachineUser
metadata:
  name: deployer
  namespace: acme
spec:
  username: acme-deployer
  name: Acme deployer
  keySecretRef:
    name: deployer-key
---
apiVersion: zitadel.truvity.io/v1alpha1
kind: PersonalAccessToken
metadata:
  name: deployer
  namespace: acme
spec:
  userRef: deployer
  expirationDays: 90
  tokenSecretRef:
    name: deployer-token
