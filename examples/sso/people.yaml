# A sample. Keep a real password out of Git.
apiVersion: v1
kind: Secret
metadata:
  name: ada-password
  namespace: sso
stringData:
  password: Only-for-the-sandbox-1
---
apiVersion: user.zitadel.m.crossplane.io/v1alpha1
kind: HumanUser
metadata:
  name: ada
  namespace: sso
spec:
  providerConfigRef: { kind: ClusterProviderConfig, name: company-admin }
  forProvider:
    orgIdRef: { name: acme }
    userName: ada@example.com
    firstName: Ada
    lastName: Example
    email: ada@example.com
    isEmailVerified: true
    initialPasswordSecretRef: { name: ada-password, key: password }
    initialSkipPasswordChange: true
---
# Ada's roles. Without this grant, the wiki's login refuses her.
apiVersion: user.zitadel.m.crossplane.io/v1alpha1
kind: Grant
metadata:
  name: ada-intranet
  namespace: sso
spec:
  providerConfigRef: { kind: ClusterProviderConfig, name: company-admin }
  forProvider:
    userIdRef: { name: ada }
    projectIdRef: { name: intranet }
    roleKeys: [staff, editors]
