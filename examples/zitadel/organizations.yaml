apiVersion: zitadel.truvity.io/v1alpha1
kind: Organization
metadata:
  name: acme
spec:
  displayName: Acme
  domain: acme.example
---
apiVersion: zitadel.truvity.io/v1alpha1
kind: Organization
metadata:
  name: courier
spec:
  displayName: Courier
---
apiVersion: zitadel.truvity.io/v1alpha1
kind: PasswordComplexityPolicy
metadata:
  name: acme
spec:
  organizationRef: acme
  minLength: 14
---
apiVersion: zitadel.truvity.io/v1alpha1
kind: LockoutPolicy
metadata:
  name: acme
spec:
  organizationRef: acme
  maxPasswordAttempts: 10
