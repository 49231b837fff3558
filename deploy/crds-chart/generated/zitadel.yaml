# Written by `npm run generate`. Do not edit.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: organizations.zitadel.truvity.io
  labels:
    app.kubernetes.io/part-of: authloom
spec:
  group: zitadel.truvity.io
  scope: Cluster
  names:
    kind: Organization
    plural: organizations
    categories:
      - authloom
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: DisplayName
          jsonPath: .spec.displayName
          type: string
        - name: ID
          jsonPath: .status.orgId
          type: string
        - name: Instance
          jsonPath: .status.instanceId
          type: string
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
      schema:
        openAPIV3Schema:
          type: object
          description: An organization in Zitadel.
          required:
            - spec
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              type: object
              required:
                - displayName
              properties:
                displayName:
                  type: string
                  minLength: 1
                  description: The organization's name in Zitadel. A change renames it.
                domain:
                  description: A domain to add to the organization. It is not made the primary one.
                  type: string
            status:
              type: object
              properties:
                ready:
                  description: Whether Zitadel is as the spec asks.
                  type: boolean
                lastSyncTime:
                  description: When the status last changed.
                  format: date-time
                  type: string
                instanceId:
                  description: ID of the Zitadel instance that this resource is bound to.
                  type: string
                servedGeneration:
                  description: The generation that an earlier controller left ready.
                  type: integer
                orgId:
                  description: ID of the organization.
                  type: string
                domain:
                  description: The domain that was added for spec.domain.
                  type: string
                origin:
                  description: "How this resource came by its object. Adopted: it was found. Inherited: an earlier controller left it."
                  type: string
                added:
                  description: What this resource added to an object that it found.
                  type: array
                  items:
                    type: string
                pending:
                  description: A creation whose outcome is not known yet.
                  type: object
                  properties:
                    orgId:
                      description: ID of the organization.
                      type: string
                    projectId:
                      description: ID of the project.
                      type: string
                    appId:
                      description: ID of the app.
                      type: string
                    userId:
                      description: ID of the user.
                      type: string
                    grantedOrgId:
                      description: ID of the organization that the project is granted to.
                      type: string
                    grantId:
                      description: ID of the grant.
                      type: string
                    idpId:
                      description: ID of the identity provider.
                      type: string
                    since:
                      type: string
                      description: When the call was about to be made.
                    failedAt:
                      description: When it failed without telling whether it had written.
                      type: string
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                      reason:
                        type: string
                      message:
                        type: string
                      observedGeneration:
                        type: integer
                      lastTransitionTime:
                        type: string
                        format: date-time
                    required:
                      - type
                sharedUses:
                  description: "What it has asked to use outside its namespace: Allowed, Refused, or Inherited from before consent."
                  type: object
                  additionalProperties:
                    type: string
                observedGeneration:
                  default: -1
                  type: integer
              default:
                observedGeneration: -1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: projects.zitadel.truvity.io
  labels:
    app.kubernetes.io/part-of: authloom
spec:
  group: zitadel.truvity.io
  scope: Cluster
  names:
    kind: Project
    plural: projects
    categories:
      - authloom
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: ID
          jsonPath: .status.projectId
          type: string
        - name: FirstNamespace
          jsonPath: .status.firstNamespace
          type: string
        - name: Instance
          jsonPath: .status.instanceId
          type: string
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
      schema:
        openAPIV3Schema:
          type: object
          description: A project in Zitadel, named as this resource is, and its roles.
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              type: object
              x-kubernetes-validations:
                - rule: "!((has(self.organizationId) && size(self.organizationId) > 0) && (has(self.organizationRef) && size(self.organizationRef) > 0))"
                  message: set organizationId or organizationRef, not both
              properties:
                organizationId:
                  description: "ID of the organization. Without this and organizationRef: the instance's default organization."
                  type: string
                organizationRef:
                  description: Name of an Organization resource, in place of organizationId.
                  type: string
                roles:
                  type: array
                  description: The exact set of role keys. If left out, roles made by hand stay.
                  items:
                    type: string
                assertRolesOnAuth:
                  description: Put the user's roles into tokens and user info.
                  type: boolean
                checkAuthorizationOnAuth:
                  description: Let in only users who have a role, and whose organization has the project.
                  type: boolean
              default: {}
            status:
              type: object
              properties:
                ready:
                  description: Whether Zitadel is as the spec asks.
                  type: boolean
                lastSyncTime:
                  description: When the status last changed.
                  format: date-time
                  type: string
                instanceId:
                  description: ID of the Zitadel instance that this resource is bound to.
                  type: string
                servedGeneration:
                  description: The generation that an earlier controller left ready.
                  type: integer
                projectId:
                  description: ID of the project.
                  type: string
                orgId:
                  description: ID of the organization.
                  type: string
                roles:
                  description: The roles that spec.roles last held.
                  type: array
                  items:
                    type: string
                firstNamespace:
                  description: The first namespace served in the project. It may give access there, unless an annotation says who may.
                  type: string
                references:
                  description: What the names in the spec are bound to.
                  type: object
                  properties:
                    project:
                      description: The project.
                      type: object
                      properties:
                        name:
                          type: string
                          description: As the spec has it.
                        id:
                          type: string
                          description: Its ID in Zitadel.
                        uid:
                          description: UID of the resource that gave the ID.
                          type: string
                    organization:
                      description: The organization.
                      type: object
                      properties:
                        name:
                          type: string
                          description: As the spec has it.
                        id:
                          type: string
                          description: Its ID in Zitadel.
                        uid:
                          description: UID of the resource that gave the ID.
                          type: string
                    user:
                      description: The machine user.
                      type: object
                      properties:
                        name:
                          type: string
                          description: As the spec has it.
                        id:
                          type: string
                          description: Its ID in Zitadel.
                        uid:
                          description: UID of the resource that gave the ID.
                          type: string
                    app:
                      description: The app.
                      type: object
                      properties:
                        name:
                          type: string
                          description: As the spec has it.
                        id:
                          type: string
                          description: Its ID in Zitadel.
                        uid:
                          description: UID of the resource that gave the ID.
                          type: string
                origin:
                  description: "How this resource came by its object. Adopted: it was found. Inherited: an earlier controller left it."
                  type: string
                added:
                  description: What this resource added to an object that it found.
                  type: array
                  items:
                    type: string
                pending:
                  description: A creation whose outcome is not known yet.
                  type: object
                  properties:
                    orgId:
                      description: ID of the organization.
                      type: string
                    projectId:
                      description: ID of the project.
                      type: string
                    appId:
                      description: ID of the app.
                      type: string
                    userId:
                      description: ID of the user.
                      type: string
                    grantedOrgId:
                      description: ID of the organization that the project is granted to.
                      type: string
                    grantId:
                      description: ID of the grant.
                      type: string
                    idpId:
                      description: ID of the identity provider.
                      type: string
                    since:
                      type: string
                      description: When the call was about to be made.
                    failedAt:
                      description: When it failed without telling whether it had written.
                      type: string
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                      reason:
                        type: string
                      message:
                        type: string
                      observedGeneration:
                        type: integer
                      lastTransitionTime:
                        type: string
                        format: date-time
                    required:
                      - type
                sharedUses:
                  description: "What it has asked to use outside its namespace: Allowed, Refused, or Inherited from before consent."
                  type: object
                  additionalProperties:
                    type: string
                observedGeneration:
                  default: -1
                  type: integer
              default:
                observedGeneration: -1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: identityproviders.zitadel.truvity.io
  labels:
    app.kubernetes.io/part-of: authloom
spec:
  group: zitadel.truvity.io
  scope: Cluster
  names:
    kind: IdentityProvider
    plural: identityproviders
    categories:
      - authloom
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Type
          jsonPath: .spec.type
          type: string
        - name: Instance
          jsonPath: .status.instanceId
          type: string
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
      schema:
        openAPIV3Schema:
          type: object
          description: An identity provider of the instance, named as this resource is.
          required:
            - spec
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              type: object
              required:
                - type
              x-kubernetes-validations:
                - rule: self.type == 'saml' || (has(self.clientIdFromSecret) && has(self.clientSecretFromSecret))
                  message: google and github need clientIdFromSecret and clientSecretFromSecret
              properties:
                type:
                  type: string
                  enum:
                    - google
                    - github
                    - saml
                  description: A change replaces the provider, and ends users' links to it.
                clientIdFromSecret:
                  description: The OAuth client ID. Required for google and github.
                  type: object
                  required:
                    - name
                    - namespace
                    - key
                  properties:
                    name:
                      type: string
                      minLength: 1
                      description: Name of the Secret.
                    namespace:
                      type: string
                      minLength: 1
                      description: Its namespace.
                    key:
                      type: string
                      minLength: 1
                      description: The key that holds the value.
                clientSecretFromSecret:
                  description: The OAuth client secret. Required for google and github.
                  type: object
                  required:
                    - name
                    - namespace
                    - key
                  properties:
                    name:
                      type: string
                      minLength: 1
                      description: Name of the Secret.
                    namespace:
                      type: string
                      minLength: 1
                      description: Its namespace.
                    key:
                      type: string
                      minLength: 1
                      description: The key that holds the value.
                scopes:
                  type: array
                  description: The scopes to ask google or github for. If left out, Zitadel's defaults.
                  items:
                    type: string
                saml:
                  description: Required for saml.
                  type: object
                  x-kubernetes-validations:
                    - rule: "!((has(self.metadataXml) && size(self.metadataXml) > 0) && (has(self.metadataUrl) && size(self.metadataUrl) > 0))"
                      message: set metadataXml or metadataUrl, not both
                  properties:
                    metadataXml:
                      description: The provider's metadata.
                      type: string
                    metadataUrl:
                      description: Where Zitadel fetches the metadata, once, in place of metadataXml.
                      type: string
                    binding:
                      description: How requests are sent. If left out, it stays as it is.
                      type: string
                      enum:
                        - post
                        - redirect
                        - artifact
                    withSignedRequest:
                      description: Sign authentication requests.
                      type: boolean
                autoCreation:
                  description: Create a user at the first sign-in.
                  type: boolean
                autoUpdate:
                  description: Update the user's profile at each sign-in.
                  type: boolean
                loginPolicy:
                  description: Offers the provider at login, with these instance settings. A LoginPolicy wins over it.
                  type: object
                  properties:
                    allowRegister:
                      description: Let people register themselves.
                      type: boolean
                    allowExternalIdp:
                      description: Let people sign in through an identity provider.
                      type: boolean
                    hidePasswordReset:
                      description: Hide the link that resets a password.
                      type: boolean
                    disableLoginWithEmail:
                      description: Do not accept an email address as the login name.
                      type: boolean
                    disableLoginWithPhone:
                      description: Do not accept a phone number as the login name.
                      type: boolean
                    defaultRedirectUri:
                      description: Where people go after a sign-in that no app asked for.
                      type: string
            status:
              type: object
              properties:
                ready:
                  description: Whether Zitadel is as the spec asks.
                  type: boolean
                lastSyncTime:
                  description: When the status last changed.
                  format: date-time
                  type: string
                instanceId:
                  description: ID of the Zitadel instance that this resource is bound to.
                  type: string
                servedGeneration:
                  description: The generation that an earlier controller left ready.
                  type: integer
                idpId:
                  description: ID of the identity provider.
                  type: string
                sourceFingerprint:
                  description: Tells when the client secret or metadata URL changes. It is a salted hash.
                  type: string
                sequence:
                  description: Zitadel's number of the last change by Authloom. A later one may have replaced the client secret.
                  type: string
                origin:
                  description: "How this resource came by its object. Adopted: it was found. Inherited: an earlier controller left it."
                  type: string
                added:
                  description: What this resource added to an object that it found.
                  type: array
                  items:
                    type: string
                pending:
                  description: A creation whose outcome is not known yet.
                  type: object
                  properties:
                    orgId:
                      description: ID of the organization.
                      type: string
                    projectId:
                      description: ID of the project.
                      type: string
                    appId:
                      description: ID of the app.
                      type: string
                    userId:
                      description: ID of the user.
                      type: string
                    grantedOrgId:
                      description: ID of the organization that the project is granted to.
                      type: string
                    grantId:
                      description: ID of the grant.
                      type: string
                    idpId:
                      description: ID of the identity provider.
                      type: string
                    since:
                      type: string
                      description: When the call was about to be made.
                    failedAt:
                      description: When it failed without telling whether it had written.
                      type: string
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                      reason:
                        type: string
                      message:
                        type: string
                      observedGeneration:
                        type: integer
                      lastTransitionTime:
                        type: string
                        format: date-time
                    required:
                      - type
                sharedUses:
                  description: "What it has asked to use outside its namespace: Allowed, Refused, or Inherited from before consent."
                  type: object
                  additionalProperties:
                    type: string
                observedGeneration:
                  default: -1
                  type: integer
              default:
                observedGeneration: -1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: loginpolicies.zitadel.truvity.io
  labels:
    app.kubernetes.io/part-of: authloom
spec:
  group: zitadel.truvity.io
  scope: Cluster
  names:
    kind: LoginPolicy
    plural: loginpolicies
    categories:
      - authloom
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Instance
          jsonPath: .status.instanceId
          type: string
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
      schema:
        openAPIV3Schema:
          type: object
          description: The instance's default login policy. Of several, the oldest counts.
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              type: object
              properties:
                allowUsernamePassword:
                  description: Let people sign in with a password. True if left out.
                  type: boolean
                allowRegister:
                  description: Let people register themselves.
                  type: boolean
                allowExternalIdp:
                  description: Let people sign in through an identity provider.
                  type: boolean
                hidePasswordReset:
                  description: Hide the link that resets a password.
                  type: boolean
                disableLoginWithEmail:
                  description: Do not accept an email address as the login name.
                  type: boolean
                disableLoginWithPhone:
                  description: Do not accept a phone number as the login name.
                  type: boolean
                passwordlessType:
                  description: "Passkeys: allowed or not_allowed. If left out, it stays as it is."
                  type: string
                mfaType:
                  description: "The exact second factors, separated by commas: otp, u2f, otp_email, otp_sms; or none. If left out, they stay as they are."
                  type: string
                idpProviders:
                  type: array
                  description: The exact set of IdentityProvider resources to offer. If left out, providers linked by hand stay.
                  items:
                    type: string
              default: {}
            status:
              type: object
              properties:
                ready:
                  description: Whether Zitadel is as the spec asks.
                  type: boolean
                lastSyncTime:
                  description: When the status last changed.
                  format: date-time
                  type: string
                instanceId:
                  description: ID of the Zitadel instance that this resource is bound to.
                  type: string
                servedGeneration:
                  description: The generation that an earlier controller left ready.
                  type: integer
                idpIds:
                  description: The providers that spec.idpProviders last held.
                  type: array
                  items:
                    type: string
                origin:
                  description: "How this resource came by its object. Adopted: it was found. Inherited: an earlier controller left it."
                  type: string
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                      reason:
                        type: string
                      message:
                        type: string
                      observedGeneration:
                        type: integer
                      lastTransitionTime:
                        type: string
                        format: date-time
                    required:
                      - type
                sharedUses:
                  description: "What it has asked to use outside its namespace: Allowed, Refused, or Inherited from before consent."
                  type: object
                  additionalProperties:
                    type: string
                observedGeneration:
                  default: -1
                  type: integer
              default:
                observedGeneration: -1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: passwordcomplexitypolicies.zitadel.truvity.io
  labels:
    app.kubernetes.io/part-of: authloom
spec:
  group: zitadel.truvity.io
  scope: Cluster
  names:
    kind: PasswordComplexityPolicy
    plural: passwordcomplexitypolicies
    categories:
      - authloom
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: MinLength
          jsonPath: .spec.minLength
          type: integer
        - name: Instance
          jsonPath: .status.instanceId
          type: string
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
      schema:
        openAPIV3Schema:
          type: object
          description: What a password must look like, in one organization or by default.
          required:
            - spec
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              type: object
              required:
                - minLength
              x-kubernetes-validations:
                - rule: "!((has(self.organizationId) && size(self.organizationId) > 0) && (has(self.organizationRef) && size(self.organizationRef) > 0))"
                  message: set organizationId or organizationRef, not both
              properties:
                organizationId:
                  description: "ID of the organization. Without this and organizationRef: the instance's default policy."
                  type: string
                organizationRef:
                  description: Name of an Organization resource, in place of organizationId.
                  type: string
                minLength:
                  type: integer
                  description: The shortest password, from 1 to 72.
                hasUppercase:
                  description: Require an upper-case letter.
                  type: boolean
                hasLowercase:
                  description: Require a lower-case letter.
                  type: boolean
                hasNumber:
                  description: Require a digit.
                  type: boolean
                hasSymbol:
                  description: Require a symbol.
                  type: boolean
            status:
              type: object
              properties:
                ready:
                  description: Whether Zitadel is as the spec asks.
                  type: boolean
                lastSyncTime:
                  description: When the status last changed.
                  format: date-time
                  type: string
                instanceId:
                  description: ID of the Zitadel instance that this resource is bound to.
                  type: string
                servedGeneration:
                  description: The generation that an earlier controller left ready.
                  type: integer
                orgId:
                  description: ID of the organization.
                  type: string
                origin:
                  description: "How this resource came by its object. Adopted: it was found. Inherited: an earlier controller left it."
                  type: string
                added:
                  description: What this resource added to an object that it found.
                  type: array
                  items:
                    type: string
                references:
                  description: What the names in the spec are bound to.
                  type: object
                  properties:
                    project:
                      description: The project.
                      type: object
                      properties:
                        name:
                          type: string
                          description: As the spec has it.
                        id:
                          type: string
                          description: Its ID in Zitadel.
                        uid:
                          description: UID of the resource that gave the ID.
                          type: string
                    organization:
                      description: The organization.
                      type: object
                      properties:
                        name:
                          type: string
                          description: As the spec has it.
                        id:
                          type: string
                          description: Its ID in Zitadel.
                        uid:
                          description: UID of the resource that gave the ID.
                          type: string
                    user:
                      description: The machine user.
                      type: object
                      properties:
                        name:
                          type: string
                          description: As the spec has it.
                        id:
                          type: string
                          description: Its ID in Zitadel.
                        uid:
                          description: UID of the resource that gave the ID.
                          type: string
                    app:
                      description: The app.
                      type: object
                      properties:
                        name:
                          type: string
                          description: As the spec has it.
                        id:
                          type: string
                          description: Its ID in Zitadel.
                        uid:
                          description: UID of the resource that gave the ID.
                          type: string
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                      reason:
                        type: string
                      message:
                        type: string
                      observedGeneration:
                        type: integer
                      lastTransitionTime:
                        type: string
                        format: date-time
                    required:
                      - type
                sharedUses:
                  description: "What it has asked to use outside its namespace: Allowed, Refused, or Inherited from before consent."
                  type: object
                  additionalProperties:
                    type: string
                observedGeneration:
                  default: -1
                  type: integer
              default:
                observedGeneration: -1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: lockoutpolicies.zitadel.truvity.io
  labels:
    app.kubernetes.io/part-of: authloom
spec:
  group: zitadel.truvity.io
  scope: Cluster
  names:
    kind: LockoutPolicy
    plural: lockoutpolicies
    categories:
      - authloom
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: MaxPasswordAttempts
          jsonPath: .spec.maxPasswordAttempts
          type: integer
        - name: Instance
          jsonPath: .status.instanceId
          type: string
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
      schema:
        openAPIV3Schema:
          type: object
          description: When a user is locked out, in one organization or by default.
          required:
            - spec
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              type: object
              required:
                - maxPasswordAttempts
              x-kubernetes-validations:
                - rule: "!((has(self.organizationId) && size(self.organizationId) > 0) && (has(self.organizationRef) && size(self.organizationRef) > 0))"
                  message: set organizationId or organizationRef, not both
              properties:
                organizationId:
                  description: "ID of the organization. Without this and organizationRef: the instance's default policy."
                  type: string
                organizationRef:
                  description: Name of an Organization resource, in place of organizationId.
                  type: string
                maxPasswordAttempts:
                  type: integer
                  description: Wrong passwords before the user is locked. 0 is no limit.
                maxOtpAttempts:
                  description: The same for one-time codes. If left out, it stays as it is.
                  type: integer
            status:
              type: object
              properties:
                ready:
                  description: Whether Zitadel is as the spec asks.
                  type: boolean
                lastSyncTime:
                  description: When the status last changed.
                  format: date-time
                  type: string
                instanceId:
                  description: ID of the Zitadel instance that this resource is bound to.
                  type: string
                servedGeneration:
                  description: The generation that an earlier controller left ready.
                  type: integer
                orgId:
                  description: ID of the organization.
                  type: string
                origin:
                  description: "How this resource came by its object. Adopted: it was found. Inherited: an earlier controller left it."
                  type: string
                added:
                  description: What this resource added to an object that it found.
                  type: array
                  items:
                    type: string
                references:
                  description: What the names in the spec are bound to.
                  type: object
                  properties:
                    project:
                      description: The project.
                      type: object
                      properties:
                        name:
                          type: string
                          description: As the spec has it.
                        id:
                          type: string
                          description: Its ID in Zitadel.
                        uid:
                          description: UID of the resource that gave the ID.
                          type: string
                    organization:
                      description: The organization.
                      type: object
                      properties:
                        name:
                          type: string
                          description: As the spec has it.
                        id:
                          type: string
                          description: Its ID in Zitadel.
                        uid:
                          description: UID of the resource that gave the ID.
                          type: string
                    user:
                      description: The machine user.
                      type: object
                      properties:
                        name:
                          type: string
                          description: As the spec has it.
                        id:
                          type: string
                          description: Its ID in Zitadel.
                        uid:
                          description: UID of the resource that gave the ID.
                          type: string
                    app:
                      description: The app.
                      type: object
                      properties:
                        name:
                          type: string
                          description: As the spec has it.
                        id:
                          type: string
                          description: Its ID in Zitadel.
                        uid:
                          description: UID of the resource that gave the ID.
                          type: string
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                      reason:
                        type: string
                      message:
                        type: string
                      observedGeneration:
                        type: integer
                      lastTransitionTime:
                        type: string
                        format: date-time
                    required:
                      - type
                sharedUses:
                  description: "What it has asked to use outside its namespace: Allowed, Refused, or Inherited from before consent."
                  type: object
                  additionalProperties:
                    type: string
                observedGeneration:
                  default: -1
                  type: integer
              default:
                observedGeneration: -1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: oidcapps.zitadel.truvity.io
  labels:
    app.kubernetes.io/part-of: authloom
spec:
  group: zitadel.truvity.io
  scope: Namespaced
  names:
    kind: OIDCApp
    plural: oidcapps
    categories:
      - authloom
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Project
          jsonPath: .spec.project
          type: string
        - name: Type
          jsonPath: .spec.type
          type: string
        - name: Instance
          jsonPath: .status.instanceId
          type: string
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
      schema:
        openAPIV3Schema:
          type: object
          description: An OpenID Connect app, named as this resource is, and its client credentials.
          required:
            - spec
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              type: object
              required:
                - project
                - type
                - authMethod
                - redirectUris
                - secretRef
              properties:
                project:
                  type: string
                  minLength: 1
                  description: Name of a Project resource or, if there is none, a project's ID, or its name in the default organization.
                type:
                  type: string
                  enum:
                    - confidential
                    - public
                    - native
                  description: A web app that can keep a secret, one in the browser, or one on a device. A public app that returns only to loopback or its own scheme is made native.
                authMethod:
                  type: string
                  enum:
                    - basic
                    - none
                    - private_key_jwt
                  description: A client secret, nothing (PKCE), or an ApplicationKey. A public or native app always has none.
                redirectUris:
                  type: array
                  description: Where people may be sent after signing in.
                  items:
                    type: string
                postLogoutRedirectUris:
                  type: array
                  description: Where people may be sent after signing out.
                  items:
                    type: string
                accessTokenType:
                  description: Opaque (bearer, the default) or JWT access tokens.
                  type: string
                  enum:
                    - bearer
                    - jwt
                accessTokenRoleAssertion:
                  description: Put the user's roles into JWT access tokens.
                  type: boolean
                idTokenRoleAssertion:
                  description: Put the user's roles into ID tokens.
                  type: boolean
                secretRef:
                  type: object
                  required:
                    - name
                  description: Where the client ID and secret go. A public or native app has no Secret.
                  properties:
                    name:
                      type: string
                      minLength: 1
                      description: Name of the Secret, in this namespace. Its other keys are kept.
                    keys:
                      description: Other names for its keys.
                      type: object
                      properties:
                        clientId:
                          description: In place of client_id.
                          type: string
                        clientSecret:
                          description: In place of client_secret.
                          type: string
                    extraData:
                      description: More keys to write into it.
                      type: object
                      additionalProperties:
                        type: string
            status:
              type: object
              properties:
                ready:
                  description: Whether Zitadel is as the spec asks.
                  type: boolean
                lastSyncTime:
                  description: When the status last changed.
                  format: date-time
                  type: string
                instanceId:
                  description: ID of the Zitadel instance that this resource is bound to.
                  type: string
                servedGeneration:
                  description: The generation that an earlier controller left ready.
                  type: integer
                clientId:
                  description: The app's client ID.
                  type: string
                appId:
                  description: ID of the app.
                  type: string
                secret:
                  description: Where the credential was last written.
                  type: object
                  properties:
                    name:
                      type: string
                      description: Name of the Secret.
                    keys:
                      type: object
                      description: The key of each part of the credential.
                      additionalProperties:
                        type: string
                    extraKeys:
                      type: array
                      description: The keys from extraData.
                      items:
                        type: string
                projectId:
                  description: ID of the project.
                  type: string
                orgId:
                  description: ID of the organization.
                  type: string
                origin:
                  description: "How this resource came by its object. Adopted: it was found. Inherited: an earlier controller left it."
                  type: string
                added:
                  description: What this resource added to an object that it found.
                  type: array
                  items:
                    type: string
                pending:
                  description: A creation whose outcome is not known yet.
                  type: object
                  properties:
                    orgId:
                      description: ID of the organization.
                      type: string
                    projectId:
                      description: ID of the project.
                      type: string
                    appId:
                      description: ID of the app.
                      type: string
                    userId:
                      description: ID of the user.
                      type: string
                    grantedOrgId:
                      description: ID of the organization that the project is granted to.
                      type: string
                    grantId:
                      description: ID of the grant.
                      type: string
                    idpId:
                      description: ID of the identity provider.
                      type: string
                    since:
                      type: string
                      description: When the call was about to be made.
                    failedAt:
                      description: When it failed without telling whether it had written.
                      type: string
                references:
                  description: What the names in the spec are bound to.
                  type: object
                  properties:
                    project:
                      description: The project.
                      type: object
                      properties:
                        name:
                          type: string
                          description: As the spec has it.
                        id:
                          type: string
                          description: Its ID in Zitadel.
                        uid:
                          description: UID of the resource that gave the ID.
                          type: string
                    organization:
                      description: The organization.
                      type: object
                      properties:
                        name:
                          type: string
                          description: As the spec has it.
                        id:
                          type: string
                          description: Its ID in Zitadel.
                        uid:
                          description: UID of the resource that gave the ID.
                          type: string
                    user:
                      description: The machine user.
                      type: object
                      properties:
                        name:
                          type: string
                          description: As the spec has it.
                        id:
                          type: string
                          description: Its ID in Zitadel.
                        uid:
                          description: UID of the resource that gave the ID.
                          type: string
                    app:
                      description: The app.
                      type: object
                      properties:
                        name:
                          type: string
                          description: As the spec has it.
                        id:
                          type: string
                          description: Its ID in Zitadel.
                        uid:
                          description: UID of the resource that gave the ID.
                          type: string
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                      reason:
                        type: string
                      message:
                        type: string
                      observedGeneration:
                        type: integer
                      lastTransitionTime:
                        type: string
                        format: date-time
                    required:
                      - type
                sharedUses:
                  description: "What it has asked to use outside its namespace: Allowed, Refused, or Inherited from before consent."
                  type: object
                  additionalProperties:
                    type: string
                observedGeneration:
                  default: -1
                  type: integer
                credentials:
                  description: "For each credential: its last and next rotation, and the old ones that are still in their overlap."
                  type: object
                  additionalProperties:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties: {}
              default:
                observedGeneration: -1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: machineusers.zitadel.truvity.io
  labels:
    app.kubernetes.io/part-of: authloom
spec:
  group: zitadel.truvity.io
  scope: Namespaced
  names:
    kind: MachineUser
    plural: machineusers
    categories:
      - authloom
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Username
          jsonPath: .spec.username
          type: string
        - name: Expires
          jsonPath: .status.expiresAt
          type: string
        - name: Instance
          jsonPath: .status.instanceId
          type: string
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
      schema:
        openAPIV3Schema:
          type: object
          description: A service account in Zitadel, and a key for it.
          required:
            - spec
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              type: object
              required:
                - username
                - name
                - keySecretRef
              properties:
                username:
                  type: string
                  minLength: 1
                  description: The login name. A change renames the user.
                name:
                  type: string
                  minLength: 1
                  description: The display name.
                description:
                  description: What the user is for.
                  type: string
                projectRef:
                  description: A project for the user to own. A new user is made in that project's organization.
                  type: string
                accessTokenType:
                  description: Opaque (bearer, the default) or JWT access tokens.
                  type: string
                  enum:
                    - bearer
                    - jwt
                keyExpirationDays:
                  description: Days until it expires; 3650 unless above 0. A change replaces it.
                  type: integer
                keySecretRef:
                  type: object
                  required:
                    - name
                  description: Where the user's key goes.
                  properties:
                    name:
                      type: string
                      minLength: 1
                      description: Name of the Secret, in this namespace. Its other keys are kept.
                    keys:
                      description: Other names for its keys.
                      type: object
                      properties:
                        clientId:
                          description: In place of key_id.
                          type: string
                        clientSecret:
                          description: In place of key.json.
                          type: string
                    extraData:
                      description: More keys to write into it.
                      type: object
                      additionalProperties:
                        type: string
            status:
              type: object
              properties:
                ready:
                  description: Whether Zitadel is as the spec asks.
                  type: boolean
                lastSyncTime:
                  description: When the status last changed.
                  format: date-time
                  type: string
                instanceId:
                  description: ID of the Zitadel instance that this resource is bound to.
                  type: string
                servedGeneration:
                  description: The generation that an earlier controller left ready.
                  type: integer
                userId:
                  description: ID of the user.
                  type: string
                orgId:
                  description: ID of the organization.
                  type: string
                ownedProjectId:
                  description: The project that the user was made an owner of.
                  type: string
                origin:
                  description: "How this resource came by its object. Adopted: it was found. Inherited: an earlier controller left it."
                  type: string
                added:
                  description: What this resource added to an object that it found.
                  type: array
                  items:
                    type: string
                pending:
                  description: A creation whose outcome is not known yet.
                  type: object
                  properties:
                    orgId:
                      description: ID of the organization.
                      type: string
                    projectId:
                      description: ID of the project.
                      type: string
                    appId:
                      description: ID of the app.
                      type: string
                    userId:
                      description: ID of the user.
                      type: string
                    grantedOrgId:
                      description: ID of the organization that the project is granted to.
                      type: string
                    grantId:
                      description: ID of the grant.
                      type: string
                    idpId:
                      description: ID of the identity provider.
                      type: string
                    since:
                      type: string
                      description: When the call was about to be made.
                    failedAt:
                      description: When it failed without telling whether it had written.
                      type: string
                references:
                  description: What the names in the spec are bound to.
                  type: object
                  properties:
                    project:
                      description: The project.
                      type: object
                      properties:
                        name:
                          type: string
                          description: As the spec has it.
                        id:
                          type: string
                          description: Its ID in Zitadel.
                        uid:
                          description: UID of the resource that gave the ID.
                          type: string
                    organization:
                      description: The organization.
                      type: object
                      properties:
                        name:
                          type: string
                          description: As the spec has it.
                        id:
                          type: string
                          description: Its ID in Zitadel.
                        uid:
                          description: UID of the resource that gave the ID.
                          type: string
                    user:
                      description: The machine user.
                      type: object
                      properties:
                        name:
                          type: string
                          description: As the spec has it.
                        id:
                          type: string
                          description: Its ID in Zitadel.
                        uid:
                          description: UID of the resource that gave the ID.
                          type: string
                    app:
                      description: The app.
                      type: object
                      properties:
                        name:
                          type: string
                          description: As the spec has it.
                        id:
                          type: string
                          description: Its ID in Zitadel.
                        uid:
                          description: UID of the resource that gave the ID.
                          type: string
                keyId:
                  description: ID of the key in the Secret.
                  type: string
                foundId:
                  description: ID of a key or token that was found in the Secret, and so is not revoked.
                  type: string
                expiresAt:
                  description: When the credential in the Secret expires.
                  type: string
                expirationDays:
                  description: The lifetime that the spec asked for at the time.
                  type: integer
                issuing:
                  description: A credential whose issue is not known to be complete.
                  type: object
                  properties:
                    orgId:
                      description: ID of the organization.
                      type: string
                    projectId:
                      description: ID of the project.
                      type: string
                    appId:
                      description: ID of the app.
                      type: string
                    userId:
                      description: ID of the user.
                      type: string
                    grantedOrgId:
                      description: ID of the organization that the project is granted to.
                      type: string
                    grantId:
                      description: ID of the grant.
                      type: string
                    idpId:
                      description: ID of the identity provider.
                      type: string
                    since:
                      type: string
                      description: When the call was about to be made.
                    failedAt:
                      description: When it failed without telling whether it had written.
                      type: string
                    expiresAt:
                      type: string
                      description: Its expiry, by which it is recognised if the reply is lost.
                    expirationDays:
                      type: integer
                      description: Its lifetime.
                secret:
                  description: Where the credential was last written.
                  type: object
                  properties:
                    name:
                      type: string
                      description: Name of the Secret.
                    keys:
                      type: object
                      description: The key of each part of the credential.
                      additionalProperties:
                        type: string
                    extraKeys:
                      type: array
                      description: The keys from extraData.
                      items:
                        type: string
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                      reason:
                        type: string
                      message:
                        type: string
                      observedGeneration:
                        type: integer
                      lastTransitionTime:
                        type: string
                        format: date-time
                    required:
                      - type
                sharedUses:
                  description: "What it has asked to use outside its namespace: Allowed, Refused, or Inherited from before consent."
                  type: object
                  additionalProperties:
                    type: string
                observedGeneration:
                  default: -1
                  type: integer
                credentials:
                  description: "For each credential: its last and next rotation, and the old ones that are still in their overlap."
                  type: object
                  additionalProperties:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties: {}
              default:
                observedGeneration: -1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: projectgrants.zitadel.truvity.io
  labels:
    app.kubernetes.io/part-of: authloom
spec:
  group: zitadel.truvity.io
  scope: Namespaced
  names:
    kind: ProjectGrant
    plural: projectgrants
    categories:
      - authloom
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Project
          jsonPath: .spec.projectRef
          type: string
        - name: GrantedOrg
          jsonPath: .status.grantedOrgId
          type: string
        - name: Instance
          jsonPath: .status.instanceId
          type: string
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
      schema:
        openAPIV3Schema:
          type: object
          description: Lets another organization use a project.
          required:
            - spec
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              type: object
              required:
                - projectRef
              x-kubernetes-validations:
                - rule: (has(self.grantedOrgId) && size(self.grantedOrgId) > 0) != (has(self.grantedOrgRef) && size(self.grantedOrgRef) > 0)
                  message: set exactly one of grantedOrgId and grantedOrgRef
              properties:
                projectRef:
                  type: string
                  minLength: 1
                  description: Name of a Project resource or, if there is none, a project's ID, or its name in the default organization.
                grantedOrgId:
                  description: ID of the organization that gets the project.
                  type: string
                grantedOrgRef:
                  description: Name of an Organization resource, in place of grantedOrgId.
                  type: string
                roleKeys:
                  type: array
                  description: The roles that the organization may hand out.
                  items:
                    type: string
            status:
              type: object
              properties:
                ready:
                  description: Whether Zitadel is as the spec asks.
                  type: boolean
                lastSyncTime:
                  description: When the status last changed.
                  format: date-time
                  type: string
                instanceId:
                  description: ID of the Zitadel instance that this resource is bound to.
                  type: string
                servedGeneration:
                  description: The generation that an earlier controller left ready.
                  type: integer
                grantId:
                  description: ID of the grant.
                  type: string
                grantedOrgId:
                  description: ID of the organization that the project is granted to.
                  type: string
                projectId:
                  description: ID of the project.
                  type: string
                orgId:
                  description: ID of the organization.
                  type: string
                origin:
                  description: "How this resource came by its object. Adopted: it was found. Inherited: an earlier controller left it."
                  type: string
                added:
                  description: What this resource added to an object that it found.
                  type: array
                  items:
                    type: string
                pending:
                  description: A creation whose outcome is not known yet.
                  type: object
                  properties:
                    orgId:
                      description: ID of the organization.
                      type: string
                    projectId:
                      description: ID of the project.
                      type: string
                    appId:
                      description: ID of the app.
                      type: string
                    userId:
                      description: ID of the user.
                      type: string
                    grantedOrgId:
                      description: ID of the organization that the project is granted to.
                      type: string
                    grantId:
                      description: ID of the grant.
                      type: string
                    idpId:
                      description: ID of the identity provider.
                      type: string
                    since:
                      type: string
                      description: When the call was about to be made.
                    failedAt:
                      description: When it failed without telling whether it had written.
                      type: string
                references:
                  description: What the names in the spec are bound to.
                  type: object
                  properties:
                    project:
                      description: The project.
                      type: object
                      properties:
                        name:
                          type: string
                          description: As the spec has it.
                        id:
                          type: string
                          description: Its ID in Zitadel.
                        uid:
                          description: UID of the resource that gave the ID.
                          type: string
                    organization:
                      description: The organization.
                      type: object
                      properties:
                        name:
                          type: string
                          description: As the spec has it.
                        id:
                          type: string
                          description: Its ID in Zitadel.
                        uid:
                          description: UID of the resource that gave the ID.
                          type: string
                    user:
                      description: The machine user.
                      type: object
                      properties:
                        name:
                          type: string
                          description: As the spec has it.
                        id:
                          type: string
                          description: Its ID in Zitadel.
                        uid:
                          description: UID of the resource that gave the ID.
                          type: string
                    app:
                      description: The app.
                      type: object
                      properties:
                        name:
                          type: string
                          description: As the spec has it.
                        id:
                          type: string
                          description: Its ID in Zitadel.
                        uid:
                          description: UID of the resource that gave the ID.
                          type: string
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                      reason:
                        type: string
                      message:
                        type: string
                      observedGeneration:
                        type: integer
                      lastTransitionTime:
                        type: string
                        format: date-time
                    required:
                      - type
                sharedUses:
                  description: "What it has asked to use outside its namespace: Allowed, Refused, or Inherited from before consent."
                  type: object
                  additionalProperties:
                    type: string
                observedGeneration:
                  default: -1
                  type: integer
              default:
                observedGeneration: -1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: usergrants.zitadel.truvity.io
  labels:
    app.kubernetes.io/part-of: authloom
spec:
  group: zitadel.truvity.io
  scope: Namespaced
  names:
    kind: UserGrant
    plural: usergrants
    categories:
      - authloom
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: User
          jsonPath: .status.userId
          type: string
        - name: Project
          jsonPath: .spec.projectRef
          type: string
        - name: Instance
          jsonPath: .status.instanceId
          type: string
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
      schema:
        openAPIV3Schema:
          type: object
          description: A user's roles in a project.
          required:
            - spec
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              type: object
              required:
                - projectRef
                - roleKeys
              x-kubernetes-validations:
                - rule: "!((has(self.userId) && size(self.userId) > 0) && (has(self.userRef) && size(self.userRef) > 0))"
                  message: set userId or userRef, not both
                - rule: has(self.userId) || has(self.userEmail) || has(self.userRef)
                  message: set userId, userEmail or userRef
              properties:
                projectRef:
                  type: string
                  minLength: 1
                  description: Name of a Project resource or, if there is none, a project's ID, or its name in the default organization.
                userId:
                  description: ID of the user.
                  type: string
                userEmail:
                  description: Verified email address of the user. It wins over userId and userRef.
                  type: string
                userRef:
                  description: Name of a MachineUser in this namespace, in place of userId.
                  type: string
                roleKeys:
                  type: array
                  description: The user's exact roles in the project.
                  items:
                    type: string
            status:
              type: object
              properties:
                ready:
                  description: Whether Zitadel is as the spec asks.
                  type: boolean
                lastSyncTime:
                  description: When the status last changed.
                  format: date-time
                  type: string
                instanceId:
                  description: ID of the Zitadel instance that this resource is bound to.
                  type: string
                servedGeneration:
                  description: The generation that an earlier controller left ready.
                  type: integer
                grantId:
                  description: ID of the grant.
                  type: string
                userId:
                  description: ID of the user.
                  type: string
                projectId:
                  description: ID of the project.
                  type: string
                orgId:
                  description: ID of the organization.
                  type: string
                origin:
                  description: "How this resource came by its object. Adopted: it was found. Inherited: an earlier controller left it."
                  type: string
                added:
                  description: What this resource added to an object that it found.
                  type: array
                  items:
                    type: string
                pending:
                  description: A creation whose outcome is not known yet.
                  type: object
                  properties:
                    orgId:
                      description: ID of the organization.
                      type: string
                    projectId:
                      description: ID of the project.
                      type: string
                    appId:
                      description: ID of the app.
                      type: string
                    userId:
                      description: ID of the user.
                      type: string
                    grantedOrgId:
                      description: ID of the organization that the project is granted to.
                      type: string
                    grantId:
                      description: ID of the grant.
                      type: string
                    idpId:
                      description: ID of the identity provider.
                      type: string
                    since:
                      type: string
                      description: When the call was about to be made.
                    failedAt:
                      description: When it failed without telling whether it had written.
                      type: string
                references:
                  description: What the names in the spec are bound to.
                  type: object
                  properties:
                    project:
                      description: The project.
                      type: object
                      properties:
                        name:
                          type: string
                          description: As the spec has it.
                        id:
                          type: string
                          description: Its ID in Zitadel.
                        uid:
                          description: UID of the resource that gave the ID.
                          type: string
                    organization:
                      description: The organization.
                      type: object
                      properties:
                        name:
                          type: string
                          description: As the spec has it.
                        id:
                          type: string
                          description: Its ID in Zitadel.
                        uid:
                          description: UID of the resource that gave the ID.
                          type: string
                    user:
                      description: The machine user.
                      type: object
                      properties:
                        name:
                          type: string
                          description: As the spec has it.
                        id:
                          type: string
                          description: Its ID in Zitadel.
                        uid:
                          description: UID of the resource that gave the ID.
                          type: string
                    app:
                      description: The app.
                      type: object
                      properties:
                        name:
                          type: string
                          description: As the spec has it.
                        id:
                          type: string
                          description: Its ID in Zitadel.
                        uid:
                          description: UID of the resource that gave the ID.
                          type: string
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                      reason:
                        type: string
                      message:
                        type: string
                      observedGeneration:
                        type: integer
                      lastTransitionTime:
                        type: string
                        format: date-time
                    required:
                      - type
                sharedUses:
                  description: "What it has asked to use outside its namespace: Allowed, Refused, or Inherited from before consent."
                  type: object
                  additionalProperties:
                    type: string
                observedGeneration:
                  default: -1
                  type: integer
              default:
                observedGeneration: -1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: projectmembers.zitadel.truvity.io
  labels:
    app.kubernetes.io/part-of: authloom
spec:
  group: zitadel.truvity.io
  scope: Namespaced
  names:
    kind: ProjectMember
    plural: projectmembers
    categories:
      - authloom
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Project
          jsonPath: .spec.projectRef
          type: string
        - name: User
          jsonPath: .status.userId
          type: string
        - name: Instance
          jsonPath: .status.instanceId
          type: string
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
      schema:
        openAPIV3Schema:
          type: object
          description: An administrator of a project.
          required:
            - spec
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              type: object
              required:
                - projectRef
                - roles
              x-kubernetes-validations:
                - rule: "!((has(self.userId) && size(self.userId) > 0) && (has(self.userRef) && size(self.userRef) > 0))"
                  message: set userId or userRef, not both
              properties:
                projectRef:
                  type: string
                  minLength: 1
                  description: Name of a Project resource or, if there is none, a project's ID, or its name in the default organization.
                userId:
                  description: ID of the user.
                  type: string
                userEmail:
                  description: Verified email address of the user. It wins over userId and userRef.
                  type: string
                userRef:
                  description: Name of a MachineUser in this namespace, in place of userId.
                  type: string
                roles:
                  type: array
                  description: The user's exact administrator roles, such as PROJECT_OWNER.
                  items:
                    type: string
            status:
              type: object
              properties:
                ready:
                  description: Whether Zitadel is as the spec asks.
                  type: boolean
                lastSyncTime:
                  description: When the status last changed.
                  format: date-time
                  type: string
                instanceId:
                  description: ID of the Zitadel instance that this resource is bound to.
                  type: string
                servedGeneration:
                  description: The generation that an earlier controller left ready.
                  type: integer
                userId:
                  description: ID of the user.
                  type: string
                projectId:
                  description: ID of the project.
                  type: string
                orgId:
                  description: ID of the organization.
                  type: string
                origin:
                  description: "How this resource came by its object. Adopted: it was found. Inherited: an earlier controller left it."
                  type: string
                added:
                  description: What this resource added to an object that it found.
                  type: array
                  items:
                    type: string
                pending:
                  description: A creation whose outcome is not known yet.
                  type: object
                  properties:
                    orgId:
                      description: ID of the organization.
                      type: string
                    projectId:
                      description: ID of the project.
                      type: string
                    appId:
                      description: ID of the app.
                      type: string
                    userId:
                      description: ID of the user.
                      type: string
                    grantedOrgId:
                      description: ID of the organization that the project is granted to.
                      type: string
                    grantId:
                      description: ID of the grant.
                      type: string
                    idpId:
                      description: ID of the identity provider.
                      type: string
                    since:
                      type: string
                      description: When the call was about to be made.
                    failedAt:
                      description: When it failed without telling whether it had written.
                      type: string
                references:
                  description: What the names in the spec are bound to.
                  type: object
                  properties:
                    project:
                      description: The project.
                      type: object
                      properties:
                        name:
                          type: string
                          description: As the spec has it.
                        id:
                          type: string
                          description: Its ID in Zitadel.
                        uid:
                          description: UID of the resource that gave the ID.
                          type: string
                    organization:
                      description: The organization.
                      type: object
                      properties:
                        name:
                          type: string
                          description: As the spec has it.
                        id:
                          type: string
                          description: Its ID in Zitadel.
                        uid:
                          description: UID of the resource that gave the ID.
                          type: string
                    user:
                      description: The machine user.
                      type: object
                      properties:
                        name:
                          type: string
                          description: As the spec has it.
                        id:
                          type: string
                          description: Its ID in Zitadel.
                        uid:
                          description: UID of the resource that gave the ID.
                          type: string
                    app:
                      description: The app.
                      type: object
                      properties:
                        name:
                          type: string
                          description: As the spec has it.
                        id:
                          type: string
                          description: Its ID in Zitadel.
                        uid:
                          description: UID of the resource that gave the ID.
                          type: string
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                      reason:
                        type: string
                      message:
                        type: string
                      observedGeneration:
                        type: integer
                      lastTransitionTime:
                        type: string
                        format: date-time
                    required:
                      - type
                sharedUses:
                  description: "What it has asked to use outside its namespace: Allowed, Refused, or Inherited from before consent."
                  type: object
                  additionalProperties:
                    type: string
                observedGeneration:
                  default: -1
                  type: integer
              default:
                observedGeneration: -1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: applicationkeys.zitadel.truvity.io
  labels:
    app.kubernetes.io/part-of: authloom
spec:
  group: zitadel.truvity.io
  scope: Namespaced
  names:
    kind: ApplicationKey
    plural: applicationkeys
    categories:
      - authloom
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: AppId
          jsonPath: .status.appId
          type: string
        - name: Project
          jsonPath: .spec.projectRef
          type: string
        - name: Expires
          jsonPath: .status.expiresAt
          type: string
        - name: Instance
          jsonPath: .status.instanceId
          type: string
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
      schema:
        openAPIV3Schema:
          type: object
          description: A key with which an app authenticates.
          required:
            - spec
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              type: object
              required:
                - projectRef
                - keySecretRef
              x-kubernetes-validations:
                - rule: (has(self.appId) && size(self.appId) > 0) != (has(self.appRef) && size(self.appRef) > 0)
                  message: set exactly one of appId and appRef
              properties:
                projectRef:
                  type: string
                  minLength: 1
                  description: Name of a Project resource or, if there is none, a project's ID, or its name in the default organization.
                appId:
                  description: ID of the app, which must use private_key_jwt.
                  type: string
                appRef:
                  description: Name of an OIDCApp in this namespace, in place of appId.
                  type: string
                expirationDays:
                  description: Days until it expires; 3650 unless above 0. A change replaces it.
                  type: integer
                keySecretRef:
                  type: object
                  required:
                    - name
                  description: Where the key goes.
                  properties:
                    name:
                      type: string
                      minLength: 1
                      description: Name of the Secret, in this namespace. Its other keys are kept.
                    keys:
                      description: Other names for its keys.
                      type: object
                      properties:
                        clientId:
                          description: A key for the client ID, which is otherwise only in the file.
                          type: string
                        clientSecret:
                          description: In place of key.json.
                          type: string
                    extraData:
                      description: More keys to write into it.
                      type: object
                      additionalProperties:
                        type: string
            status:
              type: object
              properties:
                ready:
                  description: Whether Zitadel is as the spec asks.
                  type: boolean
                lastSyncTime:
                  description: When the status last changed.
                  format: date-time
                  type: string
                instanceId:
                  description: ID of the Zitadel instance that this resource is bound to.
                  type: string
                servedGeneration:
                  description: The generation that an earlier controller left ready.
                  type: integer
                keyId:
                  description: ID of the key in the Secret.
                  type: string
                appId:
                  description: ID of the app.
                  type: string
                projectId:
                  description: ID of the project.
                  type: string
                orgId:
                  description: ID of the organization.
                  type: string
                origin:
                  description: "How this resource came by its object. Adopted: it was found. Inherited: an earlier controller left it."
                  type: string
                references:
                  description: What the names in the spec are bound to.
                  type: object
                  properties:
                    project:
                      description: The project.
                      type: object
                      properties:
                        name:
                          type: string
                          description: As the spec has it.
                        id:
                          type: string
                          description: Its ID in Zitadel.
                        uid:
                          description: UID of the resource that gave the ID.
                          type: string
                    organization:
                      description: The organization.
                      type: object
                      properties:
                        name:
                          type: string
                          description: As the spec has it.
                        id:
                          type: string
                          description: Its ID in Zitadel.
                        uid:
                          description: UID of the resource that gave the ID.
                          type: string
                    user:
                      description: The machine user.
                      type: object
                      properties:
                        name:
                          type: string
                          description: As the spec has it.
                        id:
                          type: string
                          description: Its ID in Zitadel.
                        uid:
                          description: UID of the resource that gave the ID.
                          type: string
                    app:
                      description: The app.
                      type: object
                      properties:
                        name:
                          type: string
                          description: As the spec has it.
                        id:
                          type: string
                          description: Its ID in Zitadel.
                        uid:
                          description: UID of the resource that gave the ID.
                          type: string
                foundId:
                  description: ID of a key or token that was found in the Secret, and so is not revoked.
                  type: string
                expiresAt:
                  description: When the credential in the Secret expires.
                  type: string
                expirationDays:
                  description: The lifetime that the spec asked for at the time.
                  type: integer
                issuing:
                  description: A credential whose issue is not known to be complete.
                  type: object
                  properties:
                    orgId:
                      description: ID of the organization.
                      type: string
                    projectId:
                      description: ID of the project.
                      type: string
                    appId:
                      description: ID of the app.
                      type: string
                    userId:
                      description: ID of the user.
                      type: string
                    grantedOrgId:
                      description: ID of the organization that the project is granted to.
                      type: string
                    grantId:
                      description: ID of the grant.
                      type: string
                    idpId:
                      description: ID of the identity provider.
                      type: string
                    since:
                      type: string
                      description: When the call was about to be made.
                    failedAt:
                      description: When it failed without telling whether it had written.
                      type: string
                    expiresAt:
                      type: string
                      description: Its expiry, by which it is recognised if the reply is lost.
                    expirationDays:
                      type: integer
                      description: Its lifetime.
                secret:
                  description: Where the credential was last written.
                  type: object
                  properties:
                    name:
                      type: string
                      description: Name of the Secret.
                    keys:
                      type: object
                      description: The key of each part of the credential.
                      additionalProperties:
                        type: string
                    extraKeys:
                      type: array
                      description: The keys from extraData.
                      items:
                        type: string
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                      reason:
                        type: string
                      message:
                        type: string
                      observedGeneration:
                        type: integer
                      lastTransitionTime:
                        type: string
                        format: date-time
                    required:
                      - type
                sharedUses:
                  description: "What it has asked to use outside its namespace: Allowed, Refused, or Inherited from before consent."
                  type: object
                  additionalProperties:
                    type: string
                observedGeneration:
                  default: -1
                  type: integer
                credentials:
                  description: "For each credential: its last and next rotation, and the old ones that are still in their overlap."
                  type: object
                  additionalProperties:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties: {}
              default:
                observedGeneration: -1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: personalaccesstokens.zitadel.truvity.io
  labels:
    app.kubernetes.io/part-of: authloom
spec:
  group: zitadel.truvity.io
  scope: Namespaced
  names:
    kind: PersonalAccessToken
    plural: personalaccesstokens
    categories:
      - authloom
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: User
          jsonPath: .status.userId
          type: string
        - name: Expires
          jsonPath: .status.expiresAt
          type: string
        - name: Instance
          jsonPath: .status.instanceId
          type: string
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
      schema:
        openAPIV3Schema:
          type: object
          description: A personal access token of a machine user.
          required:
            - spec
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              type: object
              required:
                - tokenSecretRef
              x-kubernetes-validations:
                - rule: (has(self.userId) && size(self.userId) > 0) != (has(self.userRef) && size(self.userRef) > 0)
                  message: set exactly one of userId and userRef
              properties:
                userId:
                  description: ID of the machine user.
                  type: string
                userRef:
                  description: Name of a MachineUser in this namespace, in place of userId.
                  type: string
                expirationDays:
                  description: Days until it expires; 365 unless above 0. A change replaces it.
                  type: integer
                tokenSecretRef:
                  type: object
                  required:
                    - name
                  description: Where the token goes.
                  properties:
                    name:
                      type: string
                      minLength: 1
                      description: Name of the Secret, in this namespace. Its other keys are kept.
                    keys:
                      description: Other names for its keys.
                      type: object
                      properties:
                        clientId:
                          description: In place of token.
                          type: string
                        clientSecret:
                          description: In place of token, if clientId is not set.
                          type: string
                    extraData:
                      description: More keys to write into it.
                      type: object
                      additionalProperties:
                        type: string
            status:
              type: object
              properties:
                ready:
                  description: Whether Zitadel is as the spec asks.
                  type: boolean
                lastSyncTime:
                  description: When the status last changed.
                  format: date-time
                  type: string
                instanceId:
                  description: ID of the Zitadel instance that this resource is bound to.
                  type: string
                servedGeneration:
                  description: The generation that an earlier controller left ready.
                  type: integer
                tokenId:
                  description: ID of the token in the Secret.
                  type: string
                userId:
                  description: ID of the user.
                  type: string
                orgId:
                  description: ID of the organization.
                  type: string
                origin:
                  description: "How this resource came by its object. Adopted: it was found. Inherited: an earlier controller left it."
                  type: string
                references:
                  description: What the names in the spec are bound to.
                  type: object
                  properties:
                    project:
                      description: The project.
                      type: object
                      properties:
                        name:
                          type: string
                          description: As the spec has it.
                        id:
                          type: string
                          description: Its ID in Zitadel.
                        uid:
                          description: UID of the resource that gave the ID.
                          type: string
                    organization:
                      description: The organization.
                      type: object
                      properties:
                        name:
                          type: string
                          description: As the spec has it.
                        id:
                          type: string
                          description: Its ID in Zitadel.
                        uid:
                          description: UID of the resource that gave the ID.
                          type: string
                    user:
                      description: The machine user.
                      type: object
                      properties:
                        name:
                          type: string
                          description: As the spec has it.
                        id:
                          type: string
                          description: Its ID in Zitadel.
                        uid:
                          description: UID of the resource that gave the ID.
                          type: string
                    app:
                      description: The app.
                      type: object
                      properties:
                        name:
                          type: string
                          description: As the spec has it.
                        id:
                          type: string
                          description: Its ID in Zitadel.
                        uid:
                          description: UID of the resource that gave the ID.
                          type: string
                foundId:
                  description: ID of a key or token that was found in the Secret, and so is not revoked.
                  type: string
                expiresAt:
                  description: When the credential in the Secret expires.
                  type: string
                expirationDays:
                  description: The lifetime that the spec asked for at the time.
                  type: integer
                issuing:
                  description: A credential whose issue is not known to be complete.
                  type: object
                  properties:
                    orgId:
                      description: ID of the organization.
                      type: string
                    projectId:
                      description: ID of the project.
                      type: string
                    appId:
                      description: ID of the app.
                      type: string
                    userId:
                      description: ID of the user.
                      type: string
                    grantedOrgId:
                      description: ID of the organization that the project is granted to.
                      type: string
                    grantId:
                      description: ID of the grant.
                      type: string
                    idpId:
                      description: ID of the identity provider.
                      type: string
                    since:
                      type: string
                      description: When the call was about to be made.
                    failedAt:
                      description: When it failed without telling whether it had written.
                      type: string
                    expiresAt:
                      type: string
                      description: Its expiry, by which it is recognised if the reply is lost.
                    expirationDays:
                      type: integer
                      description: Its lifetime.
                secret:
                  description: Where the credential was last written.
                  type: object
                  properties:
                    name:
                      type: string
                      description: Name of the Secret.
                    keys:
                      type: object
                      description: The key of each part of the credential.
                      additionalProperties:
                        type: string
                    extraKeys:
                      type: array
                      description: The keys from extraData.
                      items:
                        type: string
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                      reason:
                        type: string
                      message:
                        type: string
                      observedGeneration:
                        type: integer
                      lastTransitionTime:
                        type: string
                        format: date-time
                    required:
                      - type
                sharedUses:
                  description: "What it has asked to use outside its namespace: Allowed, Refused, or Inherited from before consent."
                  type: object
                  additionalProperties:
                    type: string
                observedGeneration:
                  default: -1
                  type: integer
                credentials:
                  description: "For each credential: its last and next rotation, and the old ones that are still in their overlap."
                  type: object
                  additionalProperties:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties: {}
              default:
                observedGeneration: -1
