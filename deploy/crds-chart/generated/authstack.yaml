# Written by `npm run generate`. Do not edit.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: authstacks.hops.ops.com.ai
  labels:
    app.kubernetes.io/part-of: authloom
spec:
  group: hops.ops.com.ai
  scope: Namespaced
  names:
    kind: AuthStack
    plural: authstacks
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
        - name: Domain
          type: string
          jsonPath: .spec.domain
        - name: Instance
          type: string
          jsonPath: .status.instanceId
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
          description: One Zitadel, installed with Helm, with its credentials, observation and mail.
          required:
            - spec
          x-kubernetes-validations:
            - rule: size(self.metadata.name) <= 45
              message: metadata.name may have at most 45 characters, since Helm's release is named NAME-zitadel
            - rule: self.metadata.name.matches('^[a-z][-a-z0-9]*$')
              message: metadata.name must start with a letter and have no dot, since it names a Service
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
                - clusterName
                - domain
                - database
              x-kubernetes-validations:
                - rule: "!self.?externalSecrets.?generate.orValue(false) || self.?firstInstance.?masterkey.?secretRef.?name.orValue('') != ''"
                  message: externalSecrets.generate needs firstInstance.masterkey.secretRef.name, and no inline masterkey
              properties:
                clusterName:
                  type: string
                  minLength: 1
                  description: "The target cluster's name: the default for its ProviderConfigs and the push path."
                domain:
                  type: string
                  minLength: 1
                  description: Zitadel's public host name.
                externalSecure:
                  default: true
                  description: Whether that host serves TLS.
                  type: boolean
                namespace:
                  description: "The install namespace. Default: `zitadel`."
                  type: string
                version:
                  description: "The chart's version. Default: the installed one, and 9.34.1 for a new install."
                  type: string
                managementPolicies:
                  default:
                    - "*"
                  description: Of Create, Update and Delete, what may be done to the release and other children.
                  type: array
                  items:
                    type: string
                labels:
                  description: Labels for the children.
                  type: object
                  additionalProperties:
                    type: string
                helmProviderConfigRef:
                  description: Crossplane's Helm ProviderConfig for the target cluster.
                  type: object
                  properties:
                    name:
                      description: "Default: `clusterName`."
                      type: string
                    kind:
                      description: "Default: `ProviderConfig`."
                      type: string
                      enum:
                        - ProviderConfig
                        - ClusterProviderConfig
                kubernetesProviderConfigRef:
                  description: Crossplane's Kubernetes ProviderConfig for it.
                  type: object
                  properties:
                    name:
                      description: "Default: `clusterName`."
                      type: string
                    kind:
                      description: "Default: `ProviderConfig`."
                      type: string
                      enum:
                        - ProviderConfig
                        - ClusterProviderConfig
                firstInstance:
                  description: What the first start creates. Zitadel ignores later changes.
                  type: object
                  required:
                    - masterkey
                  properties:
                    enabled:
                      default: true
                      description: Turn it off to join a database that has an instance.
                      type: boolean
                    org:
                      description: "The first organization's name. Default: `ZITADEL`."
                      type: string
                    masterkey:
                      type: object
                      description: The 32 bytes that encrypt Zitadel's data. They must never change.
                      x-kubernetes-validations:
                        - rule: (has(self.secretRef) && self.secretRef.name != '') != (has(self.inline) && self.inline != '')
                          message: set exactly one of secretRef.name and inline
                        - rule: "!has(self.inline) || self.inline == '' || size(bytes(self.inline)) == 32"
                          message: inline must be exactly 32 bytes
                      properties:
                        secretRef:
                          description: A Secret in the install namespace, with the key `masterkey`.
                          type: object
                          required:
                            - name
                          properties:
                            name:
                              type: string
                              description: Its name.
                        inline:
                          description: The key itself, for trials only.
                          type: string
                    iamAdmin:
                      description: The admin machine user.
                      type: object
                      properties:
                        username:
                          description: "Default: `iam-admin`."
                          type: string
                        patExpiration:
                          description: "When its PAT expires, in RFC 3339. Default: `2029-01-01T00:00:00Z`."
                          type: string
                    loginClient:
                      description: The login's machine user.
                      type: object
                      properties:
                        username:
                          description: "Default: `login-client`."
                          type: string
                        patExpiration:
                          description: "When its PAT expires, in RFC 3339. Default: `2029-01-01T00:00:00Z`."
                          type: string
                database:
                  type: object
                  description: Exactly one of the three modes.
                  x-kubernetes-validations:
                    - rule: "[has(self.external), has(self.psqlClusterRef), has(self.embedded)].exists_one(set, set)"
                      message: set exactly one of external, psqlClusterRef and embedded
                  properties:
                    external:
                      description: A database that you run.
                      type: object
                      required:
                        - dsnSecretRef
                      properties:
                        dsnSecretRef:
                          type: object
                          required:
                            - name
                          description: The Secret with its DSN, in the install namespace.
                          properties:
                            name:
                              type: string
                              minLength: 1
                              description: Its name.
                            key:
                              description: "The key. Default: `dsn`."
                              type: string
                            namespace:
                              description: Ignored.
                              type: string
                    psqlClusterRef:
                      description: An existing PSQLCluster. Its Secret `NAME-app` must be in the install namespace.
                      type: object
                      required:
                        - name
                      properties:
                        name:
                          type: string
                          minLength: 1
                          description: Its name.
                        namespace:
                          description: "Where its Service is. Default: the stack's namespace."
                          type: string
                        sslMode:
                          description: "How Zitadel connects. Default: `disable`."
                          type: string
                          enum:
                            - disable
                            - allow
                            - prefer
                            - require
                            - verify-ca
                            - verify-full
                    embedded:
                      description: "A database of its own: a PSQLCluster, or else a CloudNativePG Cluster."
                      type: object
                      required:
                        - storage
                      properties:
                        instances:
                          default: 1
                          description: How many PostgreSQL servers.
                          type: integer
                        storage:
                          type: object
                          description: The servers' volumes.
                          properties:
                            size:
                              default: 2Gi
                              description: Size of each volume.
                              type: string
                            class:
                              default: psql
                              description: Its StorageClass.
                              type: string
                        postgresql:
                          description: PostgreSQL's own settings.
                          type: object
                          properties:
                            version:
                              default: "17"
                              description: Major version.
                              type: string
                            parameters:
                              description: Server parameters.
                              type: object
                              additionalProperties:
                                type: string
                        app:
                          description: What Zitadel logs in as.
                          type: object
                          properties:
                            role:
                              default: zitadel
                              description: The role.
                              type: string
                            database:
                              default: zitadel
                              description: The database.
                              type: string
                            externalSecret:
                              description: Takes the role's `username` and `password` from a store.
                              type: object
                              required:
                                - secretStore
                                - secretRef
                              properties:
                                secretStore:
                                  type: object
                                  required:
                                    - name
                                  description: The store.
                                  properties:
                                    name:
                                      type: string
                                      minLength: 1
                                      description: Its name.
                                    kind:
                                      default: ClusterSecretStore
                                      description: Its kind.
                                      type: string
                                      enum:
                                        - ClusterSecretStore
                                        - SecretStore
                                    namespace:
                                      description: Passed on to the PSQLCluster.
                                      type: string
                                secretRef:
                                  type: object
                                  required:
                                    - path
                                  description: The entry.
                                  properties:
                                    path:
                                      type: string
                                      minLength: 1
                                      description: Its path.
                        ha:
                          description: High availability.
                          type: object
                          properties:
                            enabled:
                              default: false
                              description: Run `replicas` servers in place of `instances`.
                              type: boolean
                            replicas:
                              default: 3
                              description: How many.
                              type: integer
                            topologySpreadByZone:
                              default: true
                              description: Keep them in different zones.
                              type: boolean
                        monitoring:
                          description: Metrics.
                          type: object
                          properties:
                            enabled:
                              default: true
                              description: Create a PodMonitor.
                              type: boolean
                        sslMode:
                          default: disable
                          description: How Zitadel connects.
                          type: string
                          enum:
                            - disable
                            - allow
                            - prefer
                            - require
                            - verify-ca
                            - verify-full
                        cnpg:
                          description: Changes to the CloudNativePG Cluster's spec.
                          type: object
                          properties:
                            values:
                              description: Merged over it.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            overrideAllValues:
                              description: Replaces it.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                externalSecrets:
                  description: "External Secrets: inputs from a store, and the PAT to it."
                  x-kubernetes-validations:
                    - rule: "!self.?generate.orValue(false) || (self.?enabled.orValue(false) && self.?secretPath.orValue('') != '')"
                      message: "generate needs enabled: true and a secretPath"
                  type: object
                  properties:
                    enabled:
                      description: Fetch `secretPath`, and push the PAT.
                      type: boolean
                    secretStoreName:
                      description: "The ClusterSecretStore. Default: `hops-aws-secrets-manager`."
                      type: string
                    secretPath:
                      description: The entry with the properties `masterkey` and `admin-password`.
                      type: string
                    generate:
                      description: Generate that entry if it does not exist.
                      type: boolean
                    pushCredentials:
                      default: {}
                      description: Where the admin PAT is pushed.
                      type: object
                      properties:
                        enabled:
                          description: "Default: `externalSecrets.enabled`. SMTP turns it on."
                          type: boolean
                        path:
                          description: "Default: `push/CLUSTERNAME/zitadel-credentials`, or the nearest name that the store takes."
                          type: string
                        accessTokenProperty:
                          description: "Default: `access_token`."
                          type: string
                gateway:
                  description: Gateway API routes.
                  type: object
                  properties:
                    enabled:
                      description: Create them.
                      type: boolean
                    parentRef:
                      description: The Gateway.
                      type: object
                      properties:
                        name:
                          description: Its name.
                          type: string
                        namespace:
                          description: Its namespace.
                          type: string
                        sectionName:
                          description: Its listener.
                          type: string
                instanceDiscovery:
                  description: Keeps observing the instance, and publishes its ID.
                  x-kubernetes-validations:
                    - rule: "!self.enabled || has(self.providerConfigRef)"
                      message: "providerConfigRef is required when enabled. It replaces internalURL, allowInsecureHTTP, caCertSecretRef and image: name a Zitadel ProviderConfig, or let spec.providerConfig (create, url, caSecretRef) build it"
                  type: object
                  properties:
                    enabled:
                      default: false
                      description: Turn it on.
                      type: boolean
                    providerConfigRef:
                      description: The Zitadel ProviderConfig that reaches this install.
                      type: object
                      required:
                        - name
                        - kind
                      properties:
                        name:
                          type: string
                          minLength: 1
                          description: Its name.
                        kind:
                          type: string
                          enum:
                            - ProviderConfig
                            - ClusterProviderConfig
                          description: A ProviderConfig is looked for in the namespace of this object.
                    internalURL:
                      description: "No longer used: `providerConfigRef` replaces it."
                      type: string
                    allowInsecureHTTP:
                      description: "No longer used: `providerConfigRef` replaces it."
                      type: boolean
                    caCertSecretRef:
                      description: "No longer used: `providerConfigRef` replaces it."
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    image:
                      description: "No longer used: `providerConfigRef` replaces it."
                      type: string
                providerConfig:
                  description: How Authloom reaches this Zitadel, for discovery and for SMTP.
                  type: object
                  properties:
                    create:
                      description: Build the ProviderConfig that `instanceDiscovery.providerConfigRef` names, from the admin PAT.
                      type: boolean
                    url:
                      description: The address to dial in place of `domain`, such as that of the Service.
                      type: string
                    caSecretRef:
                      description: A Secret in the stack's namespace with the CA to trust.
                      type: object
                      required:
                        - name
                      properties:
                        name:
                          type: string
                          minLength: 1
                          description: Its name.
                        key:
                          description: "Default: `ca.crt`."
                          type: string
                smtp:
                  description: Sends Zitadel's mail through a platform SMTPSender.
                  type: object
                  properties:
                    enabled:
                      description: Turn it on.
                      type: boolean
                    smtpSenderRef:
                      description: The SMTPSender.
                      type: object
                      properties:
                        name:
                          description: Its name. Required.
                          type: string
                        namespace:
                          description: "Default: the stack's namespace."
                          type: string
                    fromAddress:
                      description: On the sender's domain or under it. Required.
                      type: string
                    fromName:
                      description: "Default: `domain`."
                      type: string
                    replyToAddress:
                      description: The Reply-To address.
                      type: string
                    tls:
                      default: true
                      description: Connect with TLS or STARTTLS.
                      type: boolean
                    setActive:
                      default: true
                      description: Make it the provider that Zitadel sends through.
                      type: boolean
                    secretStoreName:
                      description: "The ClusterSecretStore with the password. Default: `hops-aws-secrets-manager`."
                      type: string
                    smtpSecretName:
                      description: "The password Secret's name. Default: `zitadel-smtp`."
                      type: string
                systemAPIUsers:
                  description: Users of Zitadel's system API.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - id
                  items:
                    type: object
                    required:
                      - id
                      - publicKeySecretRef
                    properties:
                      id:
                        type: string
                        maxLength: 63
                        pattern: ^[a-z0-9][a-z0-9-]*$
                        description: The user's name.
                      publicKeySecretRef:
                        type: object
                        required:
                          - name
                          - key
                        description: The Secret with its public key, in the install namespace.
                        properties:
                          name:
                            type: string
                            minLength: 1
                            description: Its name.
                          key:
                            type: string
                            minLength: 1
                            description: The key.
                      memberships:
                        description: Without any, the user is SYSTEM_OWNER.
                        type: array
                        items:
                          type: object
                          required:
                            - memberType
                            - roles
                          properties:
                            memberType:
                              type: string
                              enum:
                                - System
                                - IAM
                                - Organization
                              description: The level.
                            roles:
                              minItems: 1
                              type: array
                              description: The roles.
                              items:
                                type: string
                            aggregateId:
                              description: The ID of the instance or organization.
                              type: string
                chartValues:
                  description: Merged over the Helm values. A list replaces a list.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                overrideAllValues:
                  description: Replaces all Helm values, unless it is empty.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                deleteData:
                  description: On deletion, also remove the database, masterkey, credentials and namespace that Authloom made.
                  type: boolean
            status:
              type: object
              properties:
                ready:
                  description: The release is ready and, with discovery, the instance is observed.
                  type: boolean
                installed:
                  description: The first install has finished.
                  type: boolean
                instanceId:
                  description: Empty unless the current observation succeeded.
                  type: string
                instanceRef:
                  description: The Instance to name in `instanceIdRef`. Empty whenever `instanceId` is.
                  type: object
                  properties:
                    name:
                      description: Its name.
                      type: string
                    namespace:
                      description: Its namespace.
                      type: string
                oidc:
                  description: For clients.
                  type: object
                  properties:
                    issuerURL:
                      description: The issuer.
                      type: string
                    discoveryURL:
                      description: Its discovery document.
                      type: string
                bootstrap:
                  description: The credentials that the first install makes.
                  type: object
                  properties:
                    iamAdminPatSecretRef:
                      description: The admin's PAT.
                      type: object
                      properties:
                        name:
                          type: string
                          description: The Secret's name.
                        namespace:
                          type: string
                          description: Its namespace.
                        key:
                          type: string
                          description: The key.
                    iamAdminKeySecretRef:
                      description: The admin's machine key.
                      type: object
                      properties:
                        name:
                          type: string
                          description: The Secret's name.
                        namespace:
                          type: string
                          description: Its namespace.
                        key:
                          type: string
                          description: The key.
                    loginClientPatSecretRef:
                      description: The login client's PAT. Chart 10 makes none.
                      type: object
                      properties:
                        name:
                          type: string
                          description: The Secret's name.
                        namespace:
                          type: string
                          description: Its namespace.
                        key:
                          type: string
                          description: The key.
                adminPatExpiresAt:
                  description: When the admin PAT expires, if that is known.
                  type: string
                adminKeyExpiresAt:
                  description: When the admin's machine key expires, if that is known.
                  type: string
                loginPatExpiresAt:
                  description: When the login client's PAT expires, if that is known.
                  type: string
                bootstrapCredentials:
                  description: Which of Zitadel's credentials `adminPat`, `adminKey` and `loginPat` are.
                  type: object
                  additionalProperties:
                    type: object
                    properties:
                      fingerprint:
                        type: string
                        description: Of the value that these facts are about.
                      id:
                        description: Its ID in Zitadel, if that can be told.
                        type: string
                      candidates:
                        description: Otherwise, the IDs that it may have.
                        type: array
                        items:
                          type: string
                      supplied:
                        description: Neither the install nor Authloom put it into its Secret.
                        type: boolean
                      userId:
                        type: string
                        description: Its user.
                      issuedAt:
                        description: When it was issued.
                        type: string
                      expiresAt:
                        description: When it expires. With candidates, when the first of them does.
                        type: string
                providerConfig:
                  description: Where the PAT is pushed.
                  type: object
                  properties:
                    awsSecretsManagerPath:
                      description: The store's entry.
                      type: string
                    accessTokenProperty:
                      description: Its property. Empty where the entry is the bare PAT.
                      type: string
                smtp:
                  description: The last good values of the sender.
                  type: object
                  properties:
                    sourceSmtpSender:
                      description: The SMTPSender that these values came from, as NAMESPACE/NAME.
                      type: string
                    domain:
                      description: The sender's domain.
                      type: string
                    host:
                      description: The mail server.
                      type: string
                    port:
                      description: Its port.
                      type: integer
                    username:
                      description: The login.
                      type: string
                    awsSecretsManagerPath:
                      description: Where the store keeps the password.
                      type: string
                    dkimVerified:
                      description: Whether the sender's DKIM is verified.
                      type: boolean
                    ready:
                      description: The SMTP Config is ready. No proof of delivery.
                      type: boolean
                release:
                  description: Helm's last good revision.
                  type: object
                  properties:
                    name:
                      description: The release's name.
                      type: string
                    revision:
                      description: The revision.
                      type: integer
                    chartVersion:
                      description: The chart's version.
                      type: string
                    zitadelVersion:
                      description: Zitadel's version.
                      type: string
                failedUpgrade:
                  description: An upgrade that is not tried again until its input changes.
                  type: object
                  properties:
                    input:
                      type: string
                      description: A fingerprint of that input.
                    message:
                      type: string
                      description: Why it failed.
                permission:
                  description: "Whether its namespace may hold an AuthStack. `Inherited`: it was served before that was asked."
                  type: string
                inheritedSpec:
                  description: A fingerprint of the spec that an inherited permission covers.
                  type: string
                ownedRelease:
                  description: The release that it installed or adopted, as NAMESPACE/NAME. Deletion uninstalls no other.
                  type: string
                keepsDatabase:
                  description: An embedded database exists, which is guarded against its namespace's deletion.
                  type: boolean
                site:
                  description: Where the stack is installed. Deletion goes by this, not by the spec.
                  type: object
                  properties:
                    cluster:
                      type: string
                      description: The UID of the target cluster's kube-system.
                    namespace:
                      type: string
                      description: The install namespace.
                    kubeconfig:
                      description: The way to a remote cluster.
                      type: object
                      properties:
                        name:
                          type: string
                          description: The Secret's name.
                        namespace:
                          type: string
                          description: Its namespace.
                        key:
                          type: string
                          description: The key.
                    claims:
                      type: array
                      description: What no other stack may use.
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
