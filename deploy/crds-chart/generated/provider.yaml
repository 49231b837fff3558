# Written by `npm run generate`. Do not edit.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: providerconfigs.zitadel.m.crossplane.io
  labels:
    app.kubernetes.io/part-of: authloom
spec:
  group: zitadel.m.crossplane.io
  scope: Namespaced
  names:
    kind: ProviderConfig
    plural: providerconfigs
    categories:
      - authloom
      - zitadel
  versions:
    - name: v1beta1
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
        - name: Users
          type: integer
          jsonPath: .status.users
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
          description: How the objects of one namespace reach a Zitadel.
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
                - credentials
              properties:
                credentials:
                  type: object
                  required:
                    - source
                  description: Where the JSON with the address and the credentials is kept.
                  properties:
                    source:
                      type: string
                      enum:
                        - None
                        - Secret
                        - InjectedIdentity
                        - Environment
                        - Filesystem
                      description: Secret; or, on a ClusterProviderConfig only, Environment or Filesystem.
                    secretRef:
                      description: For source Secret.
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
                          description: Its namespace. A namespaced ProviderConfig always reads its own.
                        key:
                          type: string
                          minLength: 1
                          description: The key that holds the JSON.
                    env:
                      description: For source Environment.
                      type: object
                      required:
                        - name
                      properties:
                        name:
                          type: string
                          minLength: 1
                          description: One of the worker's variables.
                    fs:
                      description: For source Filesystem.
                      type: object
                      required:
                        - path
                      properties:
                        path:
                          type: string
                          minLength: 1
                          description: One of the worker's files.
            status:
              type: object
              properties:
                users:
                  description: How many objects refer to it.
                  type: integer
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
  name: clusterproviderconfigs.zitadel.m.crossplane.io
  labels:
    app.kubernetes.io/part-of: authloom
spec:
  group: zitadel.m.crossplane.io
  scope: Cluster
  names:
    kind: ClusterProviderConfig
    plural: clusterproviderconfigs
    categories:
      - authloom
      - zitadel
  versions:
    - name: v1beta1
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
        - name: Users
          type: integer
          jsonPath: .status.users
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
          description: How objects in several namespaces reach a Zitadel.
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
                - credentials
              properties:
                credentials:
                  type: object
                  required:
                    - source
                  description: Where the JSON with the address and the credentials is kept.
                  properties:
                    source:
                      type: string
                      enum:
                        - None
                        - Secret
                        - InjectedIdentity
                        - Environment
                        - Filesystem
                      description: Secret; or, on a ClusterProviderConfig only, Environment or Filesystem.
                    secretRef:
                      description: For source Secret.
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
                          description: Its namespace. A namespaced ProviderConfig always reads its own.
                        key:
                          type: string
                          minLength: 1
                          description: The key that holds the JSON.
                    env:
                      description: For source Environment.
                      type: object
                      required:
                        - name
                      properties:
                        name:
                          type: string
                          minLength: 1
                          description: One of the worker's variables.
                    fs:
                      description: For source Filesystem.
                      type: object
                      required:
                        - path
                      properties:
                        path:
                          type: string
                          minLength: 1
                          description: One of the worker's files.
            status:
              type: object
              properties:
                users:
                  description: How many objects refer to it.
                  type: integer
                mailUsers:
                  description: Other namespaces' SMTP Configs, present or deleted, whose providers go when consent ends.
                  type: array
                  items:
                    type: object
                    properties:
                      namespace:
                        type: string
                        description: The Config's namespace.
                      name:
                        type: string
                        description: Its name.
                      consent:
                        type: string
                        description: Refused only until its provider is removed.
                      displaced:
                        description: The SMTP provider that was active before its own.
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
  name: instances.instance.zitadel.m.crossplane.io
  labels:
    app.kubernetes.io/part-of: authloom
spec:
  group: instance.zitadel.m.crossplane.io
  scope: Namespaced
  names:
    kind: Instance
    plural: instances
    categories:
      - authloom
      - zitadel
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
        - name: Synced
          type: string
          jsonPath: .status.conditions[?(@.type=="Synced")].status
        - name: ID
          type: string
          jsonPath: .status.atProvider.id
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
          description: A read-only view of the Zitadel instance that a ProviderConfig reaches.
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
                providerConfigRef:
                  default:
                    name: default
                    kind: ClusterProviderConfig
                  description: Which Zitadel to call, and as whom.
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
                managementPolicies:
                  default:
                    - Observe
                  description: "[Observe], or an empty list to pause."
                  x-kubernetes-validations:
                    - rule: self.all(p, p == 'Observe')
                      message: "an Instance is only observed: use [Observe], or [] to pause"
                  maxItems: 6
                  type: array
                  items:
                    type: string
                    enum:
                      - Observe
                      - Create
                      - Update
                      - Delete
                      - LateInitialize
                      - "*"
                writeConnectionSecretToRef:
                  description: Accepted, but this kind has no connection details to write.
                  type: object
                  required:
                    - name
                  properties:
                    name:
                      type: string
                      description: Unused.
              default: {}
            status:
              type: object
              properties:
                atProvider:
                  description: The last successful observation. Rely on it only while Ready and Synced are True.
                  type: object
                  properties:
                    id:
                      description: The instance ID.
                      type: string
                    name:
                      description: The instance's name.
                      type: string
                    version:
                      description: Zitadel's version.
                      type: string
                    state:
                      description: For example STATE_RUNNING. Zitadel does not tell a system API user.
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
  name: trusteddomains.instance.zitadel.m.crossplane.io
  labels:
    app.kubernetes.io/part-of: authloom
spec:
  group: instance.zitadel.m.crossplane.io
  scope: Namespaced
  names:
    kind: TrustedDomain
    plural: trusteddomains
    categories:
      - authloom
      - zitadel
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
        - name: Synced
          type: string
          jsonPath: .status.conditions[?(@.type=="Synced")].status
        - name: ID
          type: string
          jsonPath: .status.atProvider.id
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
          description: A host name under which a Zitadel instance may also be shown.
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
                - forProvider
              x-kubernetes-validations:
                - rule: "!self.managementPolicies.exists(p, p in ['*', 'Create', 'Update']) || has(self.forProvider.domain) || (has(self.initProvider) && has(self.initProvider.domain))"
                  message: forProvider.domain is required
              properties:
                forProvider:
                  type: object
                  description: What Zitadel should hold.
                  properties:
                    domain:
                      description: The host name to trust. Zitadel gets it in lower case, as browsers send it.
                      type: string
                      maxLength: 253
                      pattern: ^[A-Za-z0-9.-]+$
                    instanceId:
                      description: The instance. Filled in from a reference; with neither, it is the one that the credentials reach.
                      type: string
                    instanceIdRef:
                      description: Takes the ID from an Instance.
                      type: object
                      required:
                        - name
                      properties:
                        name:
                          type: string
                          minLength: 1
                          description: The Instance's name.
                        namespace:
                          description: The Instance's namespace, if not that of this object.
                          type: string
                        policy:
                          description: When to look the Instance up, and whether to wait for it.
                          type: object
                          properties:
                            resolve:
                              description: By default, a value that is already there wins.
                              type: string
                              enum:
                                - Always
                                - IfNotPresent
                            resolution:
                              default: Required
                              description: Optional goes on without the Instance.
                              type: string
                              enum:
                                - Required
                                - Optional
                    instanceIdSelector:
                      description: Chooses an Instance, and fills in instanceIdRef.
                      type: object
                      properties:
                        matchLabels:
                          description: Labels that the Instance must have.
                          type: object
                          additionalProperties:
                            type: string
                        matchControllerRef:
                          description: Only an Instance with the same controlling owner.
                          type: boolean
                        namespace:
                          description: The Instance's namespace, if not that of this object.
                          type: string
                        policy:
                          description: When to look the Instance up, and whether to wait for it.
                          type: object
                          properties:
                            resolve:
                              description: By default, a value that is already there wins.
                              type: string
                              enum:
                                - Always
                                - IfNotPresent
                            resolution:
                              default: Required
                              description: Optional goes on without the Instance.
                              type: string
                              enum:
                                - Required
                                - Optional
                initProvider:
                  description: Values for the fields that forProvider leaves out.
                  type: object
                  properties:
                    domain:
                      description: The host name to trust. Zitadel gets it in lower case, as browsers send it.
                      type: string
                      maxLength: 253
                      pattern: ^[A-Za-z0-9.-]+$
                    instanceId:
                      description: The instance. Filled in from a reference; with neither, it is the one that the credentials reach.
                      type: string
                    instanceIdRef:
                      description: Takes the ID from an Instance.
                      type: object
                      required:
                        - name
                      properties:
                        name:
                          type: string
                          minLength: 1
                          description: The Instance's name.
                        namespace:
                          description: The Instance's namespace, if not that of this object.
                          type: string
                        policy:
                          description: When to look the Instance up, and whether to wait for it.
                          type: object
                          properties:
                            resolve:
                              description: By default, a value that is already there wins.
                              type: string
                              enum:
                                - Always
                                - IfNotPresent
                            resolution:
                              default: Required
                              description: Optional goes on without the Instance.
                              type: string
                              enum:
                                - Required
                                - Optional
                    instanceIdSelector:
                      description: Chooses an Instance, and fills in instanceIdRef.
                      type: object
                      properties:
                        matchLabels:
                          description: Labels that the Instance must have.
                          type: object
                          additionalProperties:
                            type: string
                        matchControllerRef:
                          description: Only an Instance with the same controlling owner.
                          type: boolean
                        namespace:
                          description: The Instance's namespace, if not that of this object.
                          type: string
                        policy:
                          description: When to look the Instance up, and whether to wait for it.
                          type: object
                          properties:
                            resolve:
                              description: By default, a value that is already there wins.
                              type: string
                              enum:
                                - Always
                                - IfNotPresent
                            resolution:
                              default: Required
                              description: Optional goes on without the Instance.
                              type: string
                              enum:
                                - Required
                                - Optional
                providerConfigRef:
                  default:
                    name: default
                    kind: ClusterProviderConfig
                  description: Which Zitadel to call, and as whom.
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
                managementPolicies:
                  default:
                    - "*"
                  description: What may be done in Zitadel. An empty list pauses the object.
                  maxItems: 6
                  type: array
                  items:
                    type: string
                    enum:
                      - Observe
                      - Create
                      - Update
                      - Delete
                      - LateInitialize
                      - "*"
                writeConnectionSecretToRef:
                  description: Accepted, but this kind has no connection details to write.
                  type: object
                  required:
                    - name
                  properties:
                    name:
                      type: string
                      description: Unused.
            status:
              type: object
              properties:
                atProvider:
                  description: What Zitadel trusts.
                  type: object
                  properties:
                    id:
                      description: INSTANCE/DOMAIN.
                      type: string
                    instanceId:
                      description: The instance.
                      type: string
                    domain:
                      description: The domain.
                      type: string
                owned:
                  description: What this object added or adopted, and will remove. It is written before the domain is added.
                  type: object
                  properties:
                    domains:
                      description: Each as INSTANCE/DOMAIN.
                      type: array
                      items:
                        type: string
                    providerConfig:
                      description: The ProviderConfig that they were added through.
                      type: string
                handedOver:
                  description: Domains that another TrustedDomain has left to this one.
                  type: array
                  items:
                    type: object
                    properties:
                      id:
                        type: string
                        description: INSTANCE/DOMAIN.
                      providerConfig:
                        type: string
                        description: The ProviderConfig that this object named at the time.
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
  name: configs.smtp.zitadel.m.crossplane.io
  labels:
    app.kubernetes.io/part-of: authloom
spec:
  group: smtp.zitadel.m.crossplane.io
  scope: Namespaced
  names:
    kind: Config
    plural: configs
    categories:
      - authloom
      - zitadel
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
        - name: Synced
          type: string
          jsonPath: .status.conditions[?(@.type=="Synced")].status
        - name: ID
          type: string
          jsonPath: .status.atProvider.id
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
          description: An SMTP provider of a Zitadel instance.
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
                - forProvider
              x-kubernetes-validations:
                - rule: "!self.managementPolicies.exists(p, p in ['*', 'Create', 'Update']) || has(self.forProvider.host) || (has(self.initProvider) && has(self.initProvider.host))"
                  message: forProvider.host is required
                - rule: "!self.managementPolicies.exists(p, p in ['*', 'Create', 'Update']) || has(self.forProvider.senderAddress) || (has(self.initProvider) && has(self.initProvider.senderAddress))"
                  message: forProvider.senderAddress is required
                - rule: "!self.managementPolicies.exists(p, p in ['*', 'Create', 'Update']) || has(self.forProvider.senderName) || (has(self.initProvider) && has(self.initProvider.senderName))"
                  message: forProvider.senderName is required
              properties:
                forProvider:
                  type: object
                  description: What Zitadel should hold.
                  properties:
                    host:
                      description: The mail server, as HOST:PORT.
                      type: string
                    user:
                      description: The user name at the mail server.
                      type: string
                    senderAddress:
                      description: The From address.
                      type: string
                    senderName:
                      description: The From name. Zitadel gets it in quotes where a mail header needs them.
                      type: string
                    replyToAddress:
                      description: The Reply-To address.
                      type: string
                    tls:
                      description: "Connect with TLS or STARTTLS. If left out: wherever the server offers it."
                      type: boolean
                    setActive:
                      description: Make it the provider that Zitadel sends through.
                      type: boolean
                    description:
                      description: Shown in Zitadel's console.
                      type: string
                    passwordSecretRef:
                      description: The password, in the namespace of this object.
                      type: object
                      required:
                        - name
                        - key
                      properties:
                        name:
                          type: string
                          minLength: 1
                          description: Name of the Secret.
                        key:
                          type: string
                          minLength: 1
                          description: The key that holds the password.
                initProvider:
                  description: Values for the fields that forProvider leaves out.
                  type: object
                  properties:
                    host:
                      description: The mail server, as HOST:PORT.
                      type: string
                    user:
                      description: The user name at the mail server.
                      type: string
                    senderAddress:
                      description: The From address.
                      type: string
                    senderName:
                      description: The From name. Zitadel gets it in quotes where a mail header needs them.
                      type: string
                    replyToAddress:
                      description: The Reply-To address.
                      type: string
                    tls:
                      description: "Connect with TLS or STARTTLS. If left out: wherever the server offers it."
                      type: boolean
                    setActive:
                      description: Make it the provider that Zitadel sends through.
                      type: boolean
                    description:
                      description: Shown in Zitadel's console.
                      type: string
                    passwordSecretRef:
                      description: The password, in the namespace of this object.
                      type: object
                      required:
                        - name
                        - key
                      properties:
                        name:
                          type: string
                          minLength: 1
                          description: Name of the Secret.
                        key:
                          type: string
                          minLength: 1
                          description: The key that holds the password.
                providerConfigRef:
                  default:
                    name: default
                    kind: ClusterProviderConfig
                  description: Which Zitadel to call, and as whom.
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
                managementPolicies:
                  default:
                    - "*"
                  description: What may be done in Zitadel. An empty list pauses the object.
                  maxItems: 6
                  type: array
                  items:
                    type: string
                    enum:
                      - Observe
                      - Create
                      - Update
                      - Delete
                      - LateInitialize
                      - "*"
                writeConnectionSecretToRef:
                  description: Accepted, but this kind has no connection details to write.
                  type: object
                  required:
                    - name
                  properties:
                    name:
                      type: string
                      description: Unused.
            status:
              type: object
              properties:
                atProvider:
                  description: What Zitadel holds.
                  type: object
                  properties:
                    host:
                      description: The mail server, as HOST:PORT.
                      type: string
                    user:
                      description: The user name at the mail server.
                      type: string
                    senderAddress:
                      description: The From address.
                      type: string
                    senderName:
                      description: The From name. Zitadel gets it in quotes where a mail header needs them.
                      type: string
                    replyToAddress:
                      description: The Reply-To address.
                      type: string
                    tls:
                      description: "Connect with TLS or STARTTLS. If left out: wherever the server offers it."
                      type: boolean
                    setActive:
                      description: Make it the provider that Zitadel sends through.
                      type: boolean
                    description:
                      description: Shown in Zitadel's console.
                      type: string
                    id:
                      description: Zitadel's ID for the provider. Every change gives a new one.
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
