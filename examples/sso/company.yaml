# The company's people, projects and policies are in this organization.
apiVersion: org.zitadel.m.crossplane.io/v1alpha1
kind: Organization
metadata:
  name: acme
  namespace: sso
spec:
  providerConfigRef: { kind: ClusterProviderConfig, name: company-admin }
  forProvider:
    name: Acme
---
# A project is a set of apps that share roles.
apiVersion: project.zitadel.m.crossplane.io/v1alpha1
kind: Project
metadata:
  name: intranet
  namespace: sso
spec:
  providerConfigRef: { kind: ClusterProviderConfig, name: company-admin }
  forProvider:
    orgIdRef: { name: acme }
    name: Intranet
    # Only people with a role get in, and their tokens may show it.
    projectRoleCheck: true
    projectRoleAssertion: true
    # Its login has Acme's branding.
    privateLabelingSetting: PRIVATE_LABELING_SETTING_ENFORCE_PROJECT_RESOURCE_OWNER_POLICY
---
apiVersion: project.zitadel.m.crossplane.io/v1alpha1
kind: Role
metadata:
  name: staff
  namespace: sso
spec:
  providerConfigRef: { kind: ClusterProviderConfig, name: company-admin }
  forProvider:
    projectIdRef: { name: intranet }
    roleKey: staff
    displayName: Staff
---
apiVersion: project.zitadel.m.crossplane.io/v1alpha1
kind: Role
metadata:
  name: editors
  namespace: sso
spec:
  providerConfigRef: { kind: ClusterProviderConfig, name: company-admin }
  forProvider:
    projectIdRef: { name: intranet }
    roleKey: editors
    displayName: Editors
---
apiVersion: project.zitadel.m.crossplane.io/v1alpha1
kind: Role
metadata:
  name: admins
  namespace: sso
spec:
  providerConfigRef: { kind: ClusterProviderConfig, name: company-admin }
  forProvider:
    projectIdRef: { name: intranet }
    roleKey: admins
    displayName: Admins
---
# A web app. The Secret wiki-oidc gets its issuer, client ID and client secret.
apiVersion: application.zitadel.m.crossplane.io/v1alpha1
kind: Oidc
metadata:
  name: wiki
  namespace: sso
spec:
  providerConfigRef: { kind: ClusterProviderConfig, name: company-admin }
  writeConnectionSecretToRef: { name: wiki-oidc }
  forProvider:
    projectIdRef: { name: intranet }
    name: Wiki
    redirectUris: [https://wiki.example.com/callback]
    grantTypes: [OIDC_GRANT_TYPE_AUTHORIZATION_CODE, OIDC_GRANT_TYPE_REFRESH_TOKEN]
    idTokenUserinfoAssertion: true
    idTokenRoleAssertion: true
