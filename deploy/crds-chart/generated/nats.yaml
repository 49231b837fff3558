# Written by `npm run generate`. Do not edit.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: natsclusters.nauth.io
  labels:
    app.kubernetes.io/part-of: authloom
spec:
  group: nauth.io
  scope: Namespaced
  names:
    kind: NatsCluster
    plural: natsclusters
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
        - name: URL
          type: string
          jsonPath: .spec.url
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
          description: A NATS system in operator mode, and the credentials that manage its accounts.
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
                - operatorSigningKeySecretRef
                - systemAccountUserCredsSecretRef
              x-kubernetes-validations:
                - rule: has(self.url) != has(self.urlFrom)
                  message: exactly one of url or urlFrom must be specified
              properties:
                operatorSigningKeySecretRef:
                  type: object
                  required:
                    - name
                  description: The seed of an operator signing key that the server trusts.
                  properties:
                    name:
                      type: string
                      minLength: 1
                      description: A Secret in this namespace.
                    key:
                      description: The key in it. "default" by default.
                      type: string
                systemAccountUserCredsSecretRef:
                  type: object
                  required:
                    - name
                  description: The creds file of a user of the system account.
                  properties:
                    name:
                      type: string
                      minLength: 1
                      description: A Secret in this namespace.
                    key:
                      description: The key in it. "default" by default.
                      type: string
                tls:
                  description: Demands TLS, even if it is empty.
                  type: object
                  properties:
                    caRef:
                      description: The only authorities to trust. By default, the worker's.
                      type: object
                      required:
                        - kind
                        - name
                      properties:
                        kind:
                          type: string
                          enum:
                            - ConfigMap
                            - Secret
                          description: ConfigMap or Secret.
                        name:
                          type: string
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          description: Its name, in this namespace.
                        key:
                          description: The key that holds the PEM certificates. "ca.crt" by default.
                          type: string
                    clientCertSecretRef:
                      description: The certificate that the worker shows to the server.
                      type: object
                      required:
                        - name
                      properties:
                        name:
                          type: string
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          description: A Secret in this namespace, with tls.crt and tls.key.
                    handshakeFirst:
                      description: Begin with the TLS handshake, for a server with handshake_first.
                      type: boolean
                url:
                  description: The address of the server, or several separated by commas.
                  type: string
                urlFrom:
                  description: Where to read the address.
                  type: object
                  required:
                    - kind
                    - name
                    - key
                  properties:
                    kind:
                      type: string
                      enum:
                        - ConfigMap
                        - Secret
                      description: ConfigMap or Secret.
                    name:
                      type: string
                      minLength: 1
                      description: Its name.
                    key:
                      type: string
                      minLength: 1
                      description: The key that holds the address.
                    namespace:
                      description: Its namespace. By default, that of this object.
                      type: string
            status:
              type: object
              properties:
                operatorVersion:
                  description: The value of --nats-operator-version.
                  type: string
                reconcileTimestamp:
                  description: When status last changed.
                  type: string
                  format: date-time
                nodes:
                  description: The servers that a revocation must reach. Absent for a single server.
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        description: Its server_name.
                      cluster:
                        description: The name of its cluster.
                        type: string
                      id:
                        description: The server ID that it last had, which changes at each start.
                        type: string
                      answers:
                        type: boolean
                        description: Whether it answers.
                lastRead:
                  description: What ConfigMaps held when the server last answered. Clean-up uses it once they are gone.
                  type: object
                  properties:
                    url:
                      description: The address, with no login.
                      type: object
                      properties:
                        source:
                          type: string
                          description: The ConfigMap and its key.
                        value:
                          type: string
                          description: What it held.
                    ca:
                      description: The authorities.
                      type: object
                      properties:
                        source:
                          type: string
                          description: The ConfigMap and its key.
                        value:
                          type: string
                          description: What it held.
                systemUserExpiresAt:
                  description: When the system user's creds expire, if they do.
                  type: string
                blockedBy:
                  description: The Accounts for which its deletion waits.
                  type: string
                urlSource:
                  description: The key in another namespace through which the server has been reached.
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
  name: systems.nauth.io
  labels:
    app.kubernetes.io/part-of: authloom
spec:
  group: nauth.io
  scope: Namespaced
  names:
    kind: System
    plural: systems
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
          description: A NatsCluster whose address is the worker's NATS_URL.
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
                - operatorSigningKeySecretRef
                - systemAccountUserCredsSecretRef
              properties:
                operatorSigningKeySecretRef:
                  type: object
                  required:
                    - name
                  description: The seed of an operator signing key that the server trusts.
                  properties:
                    name:
                      type: string
                      minLength: 1
                      description: A Secret in this namespace.
                    key:
                      description: The key in it. "default" by default.
                      type: string
                systemAccountUserCredsSecretRef:
                  type: object
                  required:
                    - name
                  description: The creds file of a user of the system account.
                  properties:
                    name:
                      type: string
                      minLength: 1
                      description: A Secret in this namespace.
                    key:
                      description: The key in it. "default" by default.
                      type: string
                tls:
                  description: Demands TLS, even if it is empty.
                  type: object
                  properties:
                    caRef:
                      description: The only authorities to trust. By default, the worker's.
                      type: object
                      required:
                        - kind
                        - name
                      properties:
                        kind:
                          type: string
                          enum:
                            - ConfigMap
                            - Secret
                          description: ConfigMap or Secret.
                        name:
                          type: string
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          description: Its name, in this namespace.
                        key:
                          description: The key that holds the PEM certificates. "ca.crt" by default.
                          type: string
                    clientCertSecretRef:
                      description: The certificate that the worker shows to the server.
                      type: object
                      required:
                        - name
                      properties:
                        name:
                          type: string
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          description: A Secret in this namespace, with tls.crt and tls.key.
                    handshakeFirst:
                      description: Begin with the TLS handshake, for a server with handshake_first.
                      type: boolean
            status:
              type: object
              properties:
                operatorVersion:
                  description: The value of --nats-operator-version.
                  type: string
                reconcileTimestamp:
                  description: When status last changed.
                  type: string
                  format: date-time
                nodes:
                  description: The servers that a revocation must reach. Absent for a single server.
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        description: Its server_name.
                      cluster:
                        description: The name of its cluster.
                        type: string
                      id:
                        description: The server ID that it last had, which changes at each start.
                        type: string
                      answers:
                        type: boolean
                        description: Whether it answers.
                lastRead:
                  description: What ConfigMaps held when the server last answered. Clean-up uses it once they are gone.
                  type: object
                  properties:
                    url:
                      description: The address, with no login.
                      type: object
                      properties:
                        source:
                          type: string
                          description: The ConfigMap and its key.
                        value:
                          type: string
                          description: What it held.
                    ca:
                      description: The authorities.
                      type: object
                      properties:
                        source:
                          type: string
                          description: The ConfigMap and its key.
                        value:
                          type: string
                          description: What it held.
                systemUserExpiresAt:
                  description: When the system user's creds expire, if they do.
                  type: string
                blockedBy:
                  description: The Accounts for which its deletion waits.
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
  name: accounts.nauth.io
  labels:
    app.kubernetes.io/part-of: authloom
spec:
  group: nauth.io
  scope: Namespaced
  names:
    kind: Account
    plural: accounts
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
          type: string
          jsonPath: .metadata.labels.account\.nauth\.io/id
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
          description: "A NATS account: its keys in Secrets, and its JWT on the server."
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
                displayName:
                  description: The name in the JWT. NAMESPACE/NAME by default.
                  type: string
                jetStreamEnabled:
                  description: By default a new account has JetStream, unless both storage limits are 0. One that is taken over keeps what it has.
                  type: boolean
                accountLimits:
                  description: Limits on the account.
                  type: object
                  properties:
                    imports:
                      default: -1
                      description: Imports. -1 is no limit.
                      type: integer
                      format: int64
                    exports:
                      default: -1
                      description: Exports. -1 is no limit.
                      type: integer
                      format: int64
                    wildcards:
                      default: true
                      description: Whether exports may have wildcards.
                      type: boolean
                    conn:
                      default: -1
                      description: Client connections. -1 is no limit.
                      type: integer
                      format: int64
                    leaf:
                      default: -1
                      description: Leaf node connections. -1 is no limit.
                      type: integer
                      format: int64
                    disallowBearer:
                      description: Refuse users whose JWT is a bearer token.
                      type: boolean
                natsLimits:
                  description: Limits on each connection.
                  type: object
                  properties:
                    subs:
                      default: -1
                      description: Subscriptions. -1 is no limit.
                      type: integer
                      format: int64
                    data:
                      default: -1
                      description: Bytes. -1 is no limit.
                      type: integer
                      format: int64
                    payload:
                      default: -1
                      description: Bytes in one message. -1 is no limit.
                      type: integer
                      format: int64
                jetStreamLimits:
                  description: Limits on JetStream.
                  type: object
                  properties:
                    memStorage:
                      description: Bytes in memory. -1, the default, is no limit.
                      type: integer
                      format: int64
                    diskStorage:
                      description: Bytes on disk. -1, the default, is no limit.
                      type: integer
                      format: int64
                    streams:
                      description: Streams. -1, the default, is no limit.
                      type: integer
                      format: int64
                    consumer:
                      description: Consumers. -1, the default, is no limit.
                      type: integer
                      format: int64
                    maxAckPending:
                      description: A consumer's unacknowledged messages. -1, the default, is no limit.
                      type: integer
                      format: int64
                    memMaxStreamBytes:
                      description: Bytes of one stream in memory. -1, the default, is no limit.
                      type: integer
                      format: int64
                    diskMaxStreamBytes:
                      description: Bytes of one stream on disk. -1, the default, is no limit.
                      type: integer
                      format: int64
                    maxBytesRequired:
                      description: Every stream must set its size.
                      type: boolean
                tieredLimits:
                  description: "In place of jetStreamLimits: limits by a stream's replicas, under R1, R3 or R5."
                  type: object
                  additionalProperties:
                    type: object
                    properties:
                      memStorage:
                        description: Bytes in memory. -1, the default, is no limit.
                        type: integer
                        format: int64
                      diskStorage:
                        description: Bytes on disk. -1, the default, is no limit.
                        type: integer
                        format: int64
                      streams:
                        description: Streams. -1, the default, is no limit.
                        type: integer
                        format: int64
                      consumer:
                        description: Consumers. -1, the default, is no limit.
                        type: integer
                        format: int64
                      maxAckPending:
                        description: A consumer's unacknowledged messages. -1, the default, is no limit.
                        type: integer
                        format: int64
                      memMaxStreamBytes:
                        description: Bytes of one stream in memory. -1, the default, is no limit.
                        type: integer
                        format: int64
                      diskMaxStreamBytes:
                        description: Bytes of one stream on disk. -1, the default, is no limit.
                        type: integer
                        format: int64
                      maxBytesRequired:
                        description: Every stream must set its size.
                        type: boolean
                defaultPermissions:
                  description: For the users that have no permissions of their own.
                  type: object
                  properties:
                    pub:
                      description: Publishing.
                      type: object
                      properties:
                        allow:
                          description: Subjects that are allowed. If none is given, all are.
                          type: array
                          items:
                            type: string
                        deny:
                          description: Subjects that are refused.
                          type: array
                          items:
                            type: string
                    sub:
                      description: Subscribing. A subject may be followed by a space and a queue.
                      type: object
                      properties:
                        allow:
                          description: Subjects that are allowed. If none is given, all are.
                          type: array
                          items:
                            type: string
                        deny:
                          description: Subjects that are refused.
                          type: array
                          items:
                            type: string
                    resp:
                      description: Lets it reply to requests, and publish nowhere else unless pub.allow says so.
                      type: object
                      properties:
                        max:
                          description: Replies to one request.
                          type: integer
                        ttl:
                          description: For how long, in nanoseconds.
                          type: integer
                          format: int64
                mappings:
                  description: By subject, where the messages that are published to it go.
                  type: object
                  additionalProperties:
                    type: array
                    items:
                      type: object
                      required:
                        - subject
                      properties:
                        subject:
                          type: string
                          description: Where it goes. {{wildcard(1)}} stands for the first * of the source.
                        weight:
                          description: Percent of the messages, from 1 to 100. All by default.
                          type: integer
                        cluster:
                          description: Only for messages that are published in this NATS cluster.
                          type: string
                authorization:
                  description: "Auth callout: a service decides on each login. It needs nats-server 2.10."
                  type: object
                  properties:
                    authUsers:
                      description: Public keys of the auth service's own users, who log in without a callout.
                      type: array
                      items:
                        type: string
                    allowedAccounts:
                      description: IDs of the other accounts in which the service may place a client, or * alone for all.
                      type: array
                      items:
                        type: string
                    xkey:
                      description: The service's public curve key (X...), for which requests are encrypted.
                      type: string
                    authUserRefs:
                      description: Users of this Account that join authUsers.
                      maxItems: 64
                      type: array
                      items:
                        type: object
                        required:
                          - name
                        properties:
                          name:
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            description: Name of the User, in this namespace.
                    allowedAccountRefs:
                      description: Accounts that join allowedAccounts.
                      maxItems: 64
                      type: array
                      items:
                        type: object
                        required:
                          - name
                        properties:
                          name:
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            description: Name of the Account, in this namespace.
                exports:
                  description: What other accounts may import.
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        description: A name for people.
                        type: string
                      subject:
                        type: string
                        description: The subject in the exporter's account. It may have wildcards.
                      type:
                        type: string
                        enum:
                          - stream
                          - service
                        description: A stream of messages, or a service that answers requests.
                      responseType:
                        description: How a service answers. Singleton by default.
                        type: string
                        enum:
                          - Singleton
                          - Stream
                          - Chunked
                      responseThreshold:
                        description: How long a service may take to answer, in nanoseconds.
                        type: integer
                        format: int64
                      serviceLatency:
                        description: Measures a service's latency.
                        type: object
                        required:
                          - sampling
                          - results
                        properties:
                          sampling:
                            type: integer
                            description: Percent of requests, or 0 for those with tracing headers.
                          results:
                            type: string
                            description: The subject to which measurements go.
                      accountTokenPosition:
                        description: The position, from 1, of a * in the subject that must be the importer's account ID.
                        type: integer
                      advertise:
                        description: List the export publicly.
                        type: boolean
                      allowTrace:
                        description: Let message traces enter this account. For services only.
                        type: boolean
                      tokenReq:
                        description: Makes it private. Authloom issues an activation token to each Account that may import it.
                        type: boolean
                      importers:
                        type: array
                        description: With tokenReq, the only Accounts that get a token. Another namespace still needs consent.
                        items:
                          type: object
                          required:
                            - name
                          properties:
                            name:
                              type: string
                              description: Name of the Account.
                            namespace:
                              default: ""
                              description: Its namespace. Empty means that of this object.
                              type: string
                      revocations:
                        description: "By account ID, or * for all: the Unix time up to which its tokens are revoked."
                        type: object
                        additionalProperties:
                          type: integer
                          format: int64
                imports:
                  description: What this account takes from others.
                  type: array
                  items:
                    type: object
                    required:
                      - accountRef
                    properties:
                      name:
                        description: A name for people.
                        type: string
                      subject:
                        type: string
                        description: The subject in the exporter's account. It may have wildcards.
                      type:
                        type: string
                        enum:
                          - stream
                          - service
                        description: A stream of messages, or a service that answers requests.
                      localSubject:
                        description: The subject in this account, if it differs.
                        type: string
                      share:
                        description: Tell a service about the client's connection. For services only.
                        type: boolean
                      allowTrace:
                        description: Let message traces enter this account. For streams only.
                        type: boolean
                      accountRef:
                        type: object
                        required:
                          - name
                        description: The Account that exports.
                        properties:
                          name:
                            type: string
                            description: Name of the Account.
                          namespace:
                            default: ""
                            description: Its namespace. Empty means that of this object.
                            type: string
                      account:
                        description: In status, the exporter's ID. Ignored in the spec.
                        type: string
                natsClusterRef:
                  description: "The NatsCluster of a new account. Without a reference: the default cluster, else NATS_URL."
                  type: object
                  required:
                    - name
                  properties:
                    apiGroup:
                      description: The group of the back end. nauth.io by default.
                      type: string
                    kind:
                      description: NatsCluster or System.
                      type: string
                    name:
                      type: string
                      minLength: 1
                      description: Its name.
                    namespace:
                      description: Its namespace. By default, that of this object.
                      type: string
                systemRef:
                  description: The same as natsClusterRef, with System as the default kind.
                  type: object
                  required:
                    - name
                  properties:
                    apiGroup:
                      description: The group of the back end. nauth.io by default.
                      type: string
                    kind:
                      description: NatsCluster or System.
                      type: string
                    name:
                      type: string
                      minLength: 1
                      description: Its name.
                    namespace:
                      description: Its namespace. By default, that of this object.
                      type: string
                signingKeyRefs:
                  description: Further keys that may sign its users. One that is not Ready is left out.
                  maxItems: 64
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - kind
                    - namespace
                    - name
                  items:
                    type: object
                    required:
                      - name
                    properties:
                      kind:
                        default: AccountSigningKey
                        description: Always AccountSigningKey.
                        type: string
                        enum:
                          - AccountSigningKey
                      name:
                        type: string
                        minLength: 1
                        maxLength: 253
                        description: Its name.
                      namespace:
                        default: ""
                        description: Its namespace. By default, that of this object.
                        type: string
                        maxLength: 253
              default: {}
            status:
              type: object
              properties:
                operatorVersion:
                  description: The value of --nats-operator-version.
                  type: string
                reconcileTimestamp:
                  description: When status last changed.
                  type: string
                  format: date-time
                server:
                  description: What its Users and AccountImports need to know of the server.
                  type: object
                  properties:
                    urlDigest:
                      description: A digest of the URL for its Users' Secrets. Absent if this namespace may not read it.
                      type: string
                    maxControlLine:
                      description: The server's max_control_line, in which a login has to fit.
                      type: integer
                      format: int64
                    droppedImports:
                      description: A digest of each import that the server has left out although it is exported.
                      type: array
                      items:
                        type: string
                claims:
                  description: What the JWT on the server says.
                  type: object
                  properties:
                    displayName:
                      description: The name in the JWT. NAMESPACE/NAME by default.
                      type: string
                    jetStreamEnabled:
                      description: By default a new account has JetStream, unless both storage limits are 0. One that is taken over keeps what it has.
                      type: boolean
                    accountLimits:
                      description: Limits on the account.
                      type: object
                      properties:
                        imports:
                          default: -1
                          description: Imports. -1 is no limit.
                          type: integer
                          format: int64
                        exports:
                          default: -1
                          description: Exports. -1 is no limit.
                          type: integer
                          format: int64
                        wildcards:
                          default: true
                          description: Whether exports may have wildcards.
                          type: boolean
                        conn:
                          default: -1
                          description: Client connections. -1 is no limit.
                          type: integer
                          format: int64
                        leaf:
                          default: -1
                          description: Leaf node connections. -1 is no limit.
                          type: integer
                          format: int64
                        disallowBearer:
                          description: Refuse users whose JWT is a bearer token.
                          type: boolean
                    natsLimits:
                      description: Limits on each connection.
                      type: object
                      properties:
                        subs:
                          default: -1
                          description: Subscriptions. -1 is no limit.
                          type: integer
                          format: int64
                        data:
                          default: -1
                          description: Bytes. -1 is no limit.
                          type: integer
                          format: int64
                        payload:
                          default: -1
                          description: Bytes in one message. -1 is no limit.
                          type: integer
                          format: int64
                    jetStreamLimits:
                      description: Limits on JetStream.
                      type: object
                      properties:
                        memStorage:
                          description: Bytes in memory. -1, the default, is no limit.
                          type: integer
                          format: int64
                        diskStorage:
                          description: Bytes on disk. -1, the default, is no limit.
                          type: integer
                          format: int64
                        streams:
                          description: Streams. -1, the default, is no limit.
                          type: integer
                          format: int64
                        consumer:
                          description: Consumers. -1, the default, is no limit.
                          type: integer
                          format: int64
                        maxAckPending:
                          description: A consumer's unacknowledged messages. -1, the default, is no limit.
                          type: integer
                          format: int64
                        memMaxStreamBytes:
                          description: Bytes of one stream in memory. -1, the default, is no limit.
                          type: integer
                          format: int64
                        diskMaxStreamBytes:
                          description: Bytes of one stream on disk. -1, the default, is no limit.
                          type: integer
                          format: int64
                        maxBytesRequired:
                          description: Every stream must set its size.
                          type: boolean
                    tieredLimits:
                      description: "In place of jetStreamLimits: limits by a stream's replicas, under R1, R3 or R5."
                      type: object
                      additionalProperties:
                        type: object
                        properties:
                          memStorage:
                            description: Bytes in memory. -1, the default, is no limit.
                            type: integer
                            format: int64
                          diskStorage:
                            description: Bytes on disk. -1, the default, is no limit.
                            type: integer
                            format: int64
                          streams:
                            description: Streams. -1, the default, is no limit.
                            type: integer
                            format: int64
                          consumer:
                            description: Consumers. -1, the default, is no limit.
                            type: integer
                            format: int64
                          maxAckPending:
                            description: A consumer's unacknowledged messages. -1, the default, is no limit.
                            type: integer
                            format: int64
                          memMaxStreamBytes:
                            description: Bytes of one stream in memory. -1, the default, is no limit.
                            type: integer
                            format: int64
                          diskMaxStreamBytes:
                            description: Bytes of one stream on disk. -1, the default, is no limit.
                            type: integer
                            format: int64
                          maxBytesRequired:
                            description: Every stream must set its size.
                            type: boolean
                    defaultPermissions:
                      description: For the users that have no permissions of their own.
                      type: object
                      properties:
                        pub:
                          description: Publishing.
                          type: object
                          properties:
                            allow:
                              description: Subjects that are allowed. If none is given, all are.
                              type: array
                              items:
                                type: string
                            deny:
                              description: Subjects that are refused.
                              type: array
                              items:
                                type: string
                        sub:
                          description: Subscribing. A subject may be followed by a space and a queue.
                          type: object
                          properties:
                            allow:
                              description: Subjects that are allowed. If none is given, all are.
                              type: array
                              items:
                                type: string
                            deny:
                              description: Subjects that are refused.
                              type: array
                              items:
                                type: string
                        resp:
                          description: Lets it reply to requests, and publish nowhere else unless pub.allow says so.
                          type: object
                          properties:
                            max:
                              description: Replies to one request.
                              type: integer
                            ttl:
                              description: For how long, in nanoseconds.
                              type: integer
                              format: int64
                    mappings:
                      description: By subject, where the messages that are published to it go.
                      type: object
                      additionalProperties:
                        type: array
                        items:
                          type: object
                          properties:
                            subject:
                              type: string
                              description: Where it goes. {{wildcard(1)}} stands for the first * of the source.
                            weight:
                              description: Percent of the messages, from 1 to 100. All by default.
                              type: integer
                            cluster:
                              description: Only for messages that are published in this NATS cluster.
                              type: string
                    authorization:
                      description: Auth callout.
                      type: object
                      properties:
                        authUsers:
                          description: Public keys of the auth service's own users, who log in without a callout.
                          type: array
                          items:
                            type: string
                        allowedAccounts:
                          description: IDs of the other accounts in which the service may place a client, or * alone for all.
                          type: array
                          items:
                            type: string
                        xkey:
                          description: The service's public curve key (X...), for which requests are encrypted.
                          type: string
                    exports:
                      description: What other accounts may import.
                      type: array
                      items:
                        type: object
                        properties:
                          name:
                            description: A name for people.
                            type: string
                          subject:
                            type: string
                            description: The subject in the exporter's account. It may have wildcards.
                          type:
                            type: string
                            description: A stream of messages, or a service that answers requests.
                          responseType:
                            description: How a service answers. Singleton by default.
                            type: string
                          responseThreshold:
                            description: How long a service may take to answer, in nanoseconds.
                            type: integer
                            format: int64
                          serviceLatency:
                            description: Measures a service's latency.
                            type: object
                            properties:
                              sampling:
                                type: integer
                                description: Percent of requests, or 0 for those with tracing headers.
                              results:
                                type: string
                                description: The subject to which measurements go.
                          accountTokenPosition:
                            description: The position, from 1, of a * in the subject that must be the importer's account ID.
                            type: integer
                          advertise:
                            description: List the export publicly.
                            type: boolean
                          allowTrace:
                            description: Let message traces enter this account. For services only.
                            type: boolean
                          tokenReq:
                            description: Makes it private. Authloom issues an activation token to each Account that may import it.
                            type: boolean
                          importers:
                            type: array
                            description: With tokenReq, the only Accounts that get a token. Another namespace still needs consent.
                            items:
                              type: object
                              properties:
                                name:
                                  type: string
                                  description: Name of the Account.
                                namespace:
                                  default: ""
                                  description: Its namespace. Empty means that of this object.
                                  type: string
                          revocations:
                            description: "By account ID, or * for all: the Unix time up to which its tokens are revoked."
                            type: object
                            additionalProperties:
                              type: integer
                              format: int64
                    imports:
                      description: What this account takes from others.
                      type: array
                      items:
                        type: object
                        properties:
                          name:
                            description: A name for people.
                            type: string
                          subject:
                            type: string
                            description: The subject in the exporter's account. It may have wildcards.
                          type:
                            type: string
                            description: A stream of messages, or a service that answers requests.
                          localSubject:
                            description: The subject in this account, if it differs.
                            type: string
                          share:
                            description: Tell a service about the client's connection. For services only.
                            type: boolean
                          allowTrace:
                            description: Let message traces enter this account. For streams only.
                            type: boolean
                          accountRef:
                            type: object
                            description: The Account that exports.
                            properties:
                              name:
                                type: string
                                description: Name of the Account.
                              namespace:
                                default: ""
                                description: Its namespace. Empty means that of this object.
                                type: string
                          account:
                            description: In status, the exporter's ID. Ignored in the spec.
                            type: string
                    signingKeys:
                      description: The keys that may sign users.
                      type: array
                      items:
                        type: object
                        properties:
                          key:
                            description: A public key.
                            type: string
                          scope:
                            description: Its scope.
                            type: object
                            properties:
                              role:
                                description: A name for people and for nsc.
                                type: string
                              description:
                                description: What the key is for.
                                type: string
                              template:
                                description: The rights of every user that it signs. A subject may have {{name()}}, {{subject()}}, {{tag(NAME)}}, {{account-name()}}, {{account-subject()}} and {{account-tag(NAME)}}.
                                type: object
                                properties:
                                  permissions:
                                    description: What the user may do. By default, what its account's defaultPermissions allow, or everything.
                                    type: object
                                    properties:
                                      pub:
                                        description: Publishing.
                                        type: object
                                        properties:
                                          allow:
                                            description: Subjects that are allowed. If none is given, all are.
                                            type: array
                                            items:
                                              type: string
                                          deny:
                                            description: Subjects that are refused.
                                            type: array
                                            items:
                                              type: string
                                      sub:
                                        description: Subscribing. A subject may be followed by a space and a queue.
                                        type: object
                                        properties:
                                          allow:
                                            description: Subjects that are allowed. If none is given, all are.
                                            type: array
                                            items:
                                              type: string
                                          deny:
                                            description: Subjects that are refused.
                                            type: array
                                            items:
                                              type: string
                                      resp:
                                        description: Lets it reply to requests, and publish nowhere else unless pub.allow says so.
                                        type: object
                                        properties:
                                          max:
                                            description: Replies to one request.
                                            type: integer
                                          ttl:
                                            description: For how long, in nanoseconds.
                                            type: integer
                                            format: int64
                                  userLimits:
                                    description: From where and when it may connect.
                                    type: object
                                    properties:
                                      src:
                                        description: The networks that it may connect from, as CIDR.
                                        type: array
                                        items:
                                          type: string
                                      times:
                                        description: The times of day at which it may be connected.
                                        type: array
                                        items:
                                          type: object
                                          properties:
                                            start:
                                              description: HH:MM:SS.
                                              type: string
                                            end:
                                              description: HH:MM:SS.
                                              type: string
                                      timesLocation:
                                        description: The time zone of those times, such as Europe/Stockholm.
                                        type: string
                                  natsLimits:
                                    description: Limits on each connection.
                                    type: object
                                    properties:
                                      subs:
                                        default: -1
                                        description: Subscriptions. -1 is no limit.
                                        type: integer
                                        format: int64
                                      data:
                                        default: -1
                                        description: Bytes. -1 is no limit.
                                        type: integer
                                        format: int64
                                      payload:
                                        default: -1
                                        description: Bytes in one message. -1 is no limit.
                                        type: integer
                                        format: int64
                                  bearerToken:
                                    description: The JWT alone lets a client in, without the seed.
                                    type: boolean
                                  allowedConnectionTypes:
                                    description: How it may connect. By default, in every way.
                                    type: array
                                    items:
                                      type: string
                claimsHash:
                  description: Changes whenever the JWT does. Opaque.
                  type: string
                managedID:
                  description: The account ID, once Authloom manages its JWT.
                  type: string
                revocations:
                  description: The revocations for which the annotation has no room. Opaque.
                  type: string
                retiringKeys:
                  description: The signing keys that a rotation has replaced.
                  type: array
                  items:
                    type: string
                unansweredPushAt:
                  description: When a push last got no answer, for as long as it may still arrive.
                  type: string
                found:
                  description: What was there before this object, and stays when it is deleted unless it is adopted.
                  type: string
                kept:
                  description: What the JWT has beyond the spec, and keeps. It is in the JWT's own spelling.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                privateExports:
                  description: The exports that name their importers.
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                        description: A stream of messages, or a service that answers requests.
                      subject:
                        type: string
                        description: The subject in the exporter's account. It may have wildcards.
                      importers:
                        type: array
                        description: With tokenReq, the only Accounts that get a token. Another namespace still needs consent.
                        items:
                          type: object
                          properties:
                            name:
                              type: string
                              description: Name of the Account.
                            namespace:
                              default: ""
                              description: Its namespace. Empty means that of this object.
                              type: string
                activations:
                  description: The activation tokens that importers have been given.
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                        description: A stream of messages, or a service that answers requests.
                      subject:
                        type: string
                        description: The subject in the exporter's account. It may have wildcards.
                      account:
                        type: string
                        description: The importer's ID.
                      accountRef:
                        type: object
                        description: The Account that asked.
                        properties:
                          name:
                            type: string
                            description: Name of the Account.
                          namespace:
                            default: ""
                            description: Its namespace. Empty means that of this object.
                            type: string
                adoptions:
                  description: What became of the objects that add rules to this account.
                  type: object
                  properties:
                    exports:
                      description: Each AccountExport.
                      type: array
                      items:
                        type: object
                        properties:
                          name:
                            type: string
                            description: Name of the object.
                          uid:
                            type: string
                            description: Its UID.
                          observedGeneration:
                            type: integer
                            format: int64
                            description: Its generation when its rules were last valid.
                          status:
                            type: object
                            description: The outcome.
                            properties:
                              status:
                                type: string
                                description: Whether its rules are in the JWT.
                              reason:
                                type: string
                                description: OK, Conflict, NamespaceNotAllowed, ImportNotAllowed, ExporterMissing, or NOK while it has no valid rules.
                              message:
                                description: Why not.
                                type: string
                              desiredClaimObservedGeneration:
                                description: The generation of the rules that were tried.
                                type: integer
                                format: int64
                    imports:
                      description: Each AccountImport.
                      type: array
                      items:
                        type: object
                        properties:
                          name:
                            type: string
                            description: Name of the object.
                          uid:
                            type: string
                            description: Its UID.
                          observedGeneration:
                            type: integer
                            format: int64
                            description: Its generation when its rules were last valid.
                          status:
                            type: object
                            description: The outcome.
                            properties:
                              status:
                                type: string
                                description: Whether its rules are in the JWT.
                              reason:
                                type: string
                                description: OK, Conflict, NamespaceNotAllowed, ImportNotAllowed, ExporterMissing, or NOK while it has no valid rules.
                              message:
                                description: Why not.
                                type: string
                              desiredClaimObservedGeneration:
                                description: The generation of the rules that were tried.
                                type: integer
                                format: int64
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
  name: accountsigningkeys.nauth.io
  labels:
    app.kubernetes.io/part-of: authloom
spec:
  group: nauth.io
  scope: Namespaced
  names:
    kind: AccountSigningKey
    plural: accountsigningkeys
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
        - name: Public Key
          type: string
          jsonPath: .status.publicKey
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
          description: A key with which an Account lets users be signed, and which can be withdrawn by itself.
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
                secretName:
                  description: The Secret that holds the seed. NAME-ac-sign by default.
                  type: string
                  maxLength: 253
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: secretName is immutable
                scope:
                  description: Gives the users that it signs their rights, so that they have none of their own.
                  type: object
                  properties:
                    role:
                      description: A name for people and for nsc.
                      type: string
                    description:
                      description: What the key is for.
                      type: string
                    template:
                      description: The rights of every user that it signs. A subject may have {{name()}}, {{subject()}}, {{tag(NAME)}}, {{account-name()}}, {{account-subject()}} and {{account-tag(NAME)}}.
                      type: object
                      properties:
                        permissions:
                          description: What the user may do. By default, what its account's defaultPermissions allow, or everything.
                          type: object
                          properties:
                            pub:
                              description: Publishing.
                              type: object
                              properties:
                                allow:
                                  description: Subjects that are allowed. If none is given, all are.
                                  type: array
                                  items:
                                    type: string
                                deny:
                                  description: Subjects that are refused.
                                  type: array
                                  items:
                                    type: string
                            sub:
                              description: Subscribing. A subject may be followed by a space and a queue.
                              type: object
                              properties:
                                allow:
                                  description: Subjects that are allowed. If none is given, all are.
                                  type: array
                                  items:
                                    type: string
                                deny:
                                  description: Subjects that are refused.
                                  type: array
                                  items:
                                    type: string
                            resp:
                              description: Lets it reply to requests, and publish nowhere else unless pub.allow says so.
                              type: object
                              properties:
                                max:
                                  description: Replies to one request.
                                  type: integer
                                ttl:
                                  description: For how long, in nanoseconds.
                                  type: integer
                                  format: int64
                        userLimits:
                          description: From where and when it may connect.
                          type: object
                          properties:
                            src:
                              description: The networks that it may connect from, as CIDR.
                              type: array
                              items:
                                type: string
                            times:
                              description: The times of day at which it may be connected.
                              type: array
                              items:
                                type: object
                                properties:
                                  start:
                                    description: HH:MM:SS.
                                    type: string
                                  end:
                                    description: HH:MM:SS.
                                    type: string
                            timesLocation:
                              description: The time zone of those times, such as Europe/Stockholm.
                              type: string
                        natsLimits:
                          description: Limits on each connection.
                          type: object
                          properties:
                            subs:
                              default: -1
                              description: Subscriptions. -1 is no limit.
                              type: integer
                              format: int64
                            data:
                              default: -1
                              description: Bytes. -1 is no limit.
                              type: integer
                              format: int64
                            payload:
                              default: -1
                              description: Bytes in one message. -1 is no limit.
                              type: integer
                              format: int64
                        bearerToken:
                          description: The JWT alone lets a client in, without the seed.
                          type: boolean
                        allowedConnectionTypes:
                          description: How it may connect. By default, in every way.
                          type: array
                          items:
                            type: string
                            enum:
                              - STANDARD
                              - WEBSOCKET
                              - LEAFNODE
                              - LEAFNODE_WS
                              - MQTT
                              - MQTT_WS
                              - IN_PROCESS
              default: {}
            status:
              type: object
              properties:
                operatorVersion:
                  description: The value of --nats-operator-version.
                  type: string
                reconcileTimestamp:
                  description: When status last changed.
                  type: string
                  format: date-time
                publicKey:
                  description: The public key.
                  type: string
                secretName:
                  description: The Secret that holds the seed.
                  type: string
                managementPolicy:
                  description: '"observe" if the Secret is only read.'
                  type: string
                scope:
                  description: The last valid scope, which Accounts take into their JWTs.
                  type: object
                  properties:
                    role:
                      description: A name for people and for nsc.
                      type: string
                    description:
                      description: What the key is for.
                      type: string
                    template:
                      description: The rights of every user that it signs. A subject may have {{name()}}, {{subject()}}, {{tag(NAME)}}, {{account-name()}}, {{account-subject()}} and {{account-tag(NAME)}}.
                      type: object
                      properties:
                        permissions:
                          description: What the user may do. By default, what its account's defaultPermissions allow, or everything.
                          type: object
                          properties:
                            pub:
                              description: Publishing.
                              type: object
                              properties:
                                allow:
                                  description: Subjects that are allowed. If none is given, all are.
                                  type: array
                                  items:
                                    type: string
                                deny:
                                  description: Subjects that are refused.
                                  type: array
                                  items:
                                    type: string
                            sub:
                              description: Subscribing. A subject may be followed by a space and a queue.
                              type: object
                              properties:
                                allow:
                                  description: Subjects that are allowed. If none is given, all are.
                                  type: array
                                  items:
                                    type: string
                                deny:
                                  description: Subjects that are refused.
                                  type: array
                                  items:
                                    type: string
                            resp:
                              description: Lets it reply to requests, and publish nowhere else unless pub.allow says so.
                              type: object
                              properties:
                                max:
                                  description: Replies to one request.
                                  type: integer
                                ttl:
                                  description: For how long, in nanoseconds.
                                  type: integer
                                  format: int64
                        userLimits:
                          description: From where and when it may connect.
                          type: object
                          properties:
                            src:
                              description: The networks that it may connect from, as CIDR.
                              type: array
                              items:
                                type: string
                            times:
                              description: The times of day at which it may be connected.
                              type: array
                              items:
                                type: object
                                properties:
                                  start:
                                    description: HH:MM:SS.
                                    type: string
                                  end:
                                    description: HH:MM:SS.
                                    type: string
                            timesLocation:
                              description: The time zone of those times, such as Europe/Stockholm.
                              type: string
                        natsLimits:
                          description: Limits on each connection.
                          type: object
                          properties:
                            subs:
                              default: -1
                              description: Subscriptions. -1 is no limit.
                              type: integer
                              format: int64
                            data:
                              default: -1
                              description: Bytes. -1 is no limit.
                              type: integer
                              format: int64
                            payload:
                              default: -1
                              description: Bytes in one message. -1 is no limit.
                              type: integer
                              format: int64
                        bearerToken:
                          description: The JWT alone lets a client in, without the seed.
                          type: boolean
                        allowedConnectionTypes:
                          description: How it may connect. By default, in every way.
                          type: array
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
  name: users.nauth.io
  labels:
    app.kubernetes.io/part-of: authloom
spec:
  group: nauth.io
  scope: Namespaced
  names:
    kind: User
    plural: users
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
        - name: Account
          type: string
          jsonPath: .spec.accountName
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
          description: A NATS user, whose creds file is kept in the Secret NAME-nats-user-creds.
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
                - accountName
              properties:
                accountName:
                  type: string
                  minLength: 1
                  description: An Account in this namespace.
                displayName:
                  description: The name in the JWT. NAMESPACE/NAME by default.
                  type: string
                expiresAt:
                  description: When the creds stop working.
                  type: string
                  format: date-time
                permissions:
                  description: What the user may do. By default, what its account's defaultPermissions allow, or everything.
                  type: object
                  properties:
                    pub:
                      description: Publishing.
                      type: object
                      properties:
                        allow:
                          description: Subjects that are allowed. If none is given, all are.
                          type: array
                          items:
                            type: string
                        deny:
                          description: Subjects that are refused.
                          type: array
                          items:
                            type: string
                    sub:
                      description: Subscribing. A subject may be followed by a space and a queue.
                      type: object
                      properties:
                        allow:
                          description: Subjects that are allowed. If none is given, all are.
                          type: array
                          items:
                            type: string
                        deny:
                          description: Subjects that are refused.
                          type: array
                          items:
                            type: string
                    resp:
                      description: Lets it reply to requests, and publish nowhere else unless pub.allow says so.
                      type: object
                      properties:
                        max:
                          description: Replies to one request.
                          type: integer
                        ttl:
                          description: For how long, in nanoseconds.
                          type: integer
                          format: int64
                userLimits:
                  description: From where and when it may connect.
                  type: object
                  properties:
                    src:
                      description: The networks that it may connect from, as CIDR.
                      type: array
                      items:
                        type: string
                    times:
                      description: The times of day at which it may be connected.
                      type: array
                      items:
                        type: object
                        properties:
                          start:
                            description: HH:MM:SS.
                            type: string
                          end:
                            description: HH:MM:SS.
                            type: string
                    timesLocation:
                      description: The time zone of those times, such as Europe/Stockholm.
                      type: string
                natsLimits:
                  description: Limits on each connection.
                  type: object
                  properties:
                    subs:
                      default: -1
                      description: Subscriptions. -1 is no limit.
                      type: integer
                      format: int64
                    data:
                      default: -1
                      description: Bytes. -1 is no limit.
                      type: integer
                      format: int64
                    payload:
                      default: -1
                      description: Bytes in one message. -1 is no limit.
                      type: integer
                      format: int64
                bearerToken:
                  description: The JWT alone lets a client in, without the seed.
                  type: boolean
                allowedConnectionTypes:
                  description: How it may connect. By default, in every way.
                  type: array
                  items:
                    type: string
                    enum:
                      - STANDARD
                      - WEBSOCKET
                      - LEAFNODE
                      - LEAFNODE_WS
                      - MQTT
                      - MQTT_WS
                      - IN_PROCESS
                tags:
                  description: Such as team:blue, which a signing key's scope reads as {{tag(team)}}. They are put in lower case.
                  type: array
                  items:
                    type: string
                signingKeyRef:
                  description: One of the Account's signingKeyRefs. By default, the Account's own signing key.
                  type: object
                  required:
                    - name
                  properties:
                    kind:
                      default: AccountSigningKey
                      description: Always AccountSigningKey.
                      type: string
                      enum:
                        - AccountSigningKey
                    name:
                      type: string
                      minLength: 1
                      maxLength: 253
                      description: Its name.
                    namespace:
                      default: ""
                      description: Its namespace. By default, that of this object.
                      type: string
                      maxLength: 253
            status:
              type: object
              properties:
                operatorVersion:
                  description: The value of --nats-operator-version.
                  type: string
                reconcileTimestamp:
                  description: When status last changed.
                  type: string
                  format: date-time
                claims:
                  description: What the creds were issued with.
                  type: object
                  properties:
                    accountName:
                      type: string
                      description: An Account in this namespace.
                    displayName:
                      description: The name in the JWT. NAMESPACE/NAME by default.
                      type: string
                    expiresAt:
                      description: When the creds stop working.
                      type: string
                      format: date-time
                    permissions:
                      description: What the user may do. By default, what its account's defaultPermissions allow, or everything.
                      type: object
                      properties:
                        pub:
                          description: Publishing.
                          type: object
                          properties:
                            allow:
                              description: Subjects that are allowed. If none is given, all are.
                              type: array
                              items:
                                type: string
                            deny:
                              description: Subjects that are refused.
                              type: array
                              items:
                                type: string
                        sub:
                          description: Subscribing. A subject may be followed by a space and a queue.
                          type: object
                          properties:
                            allow:
                              description: Subjects that are allowed. If none is given, all are.
                              type: array
                              items:
                                type: string
                            deny:
                              description: Subjects that are refused.
                              type: array
                              items:
                                type: string
                        resp:
                          description: Lets it reply to requests, and publish nowhere else unless pub.allow says so.
                          type: object
                          properties:
                            max:
                              description: Replies to one request.
                              type: integer
                            ttl:
                              description: For how long, in nanoseconds.
                              type: integer
                              format: int64
                    userLimits:
                      description: From where and when it may connect.
                      type: object
                      properties:
                        src:
                          description: The networks that it may connect from, as CIDR.
                          type: array
                          items:
                            type: string
                        times:
                          description: The times of day at which it may be connected.
                          type: array
                          items:
                            type: object
                            properties:
                              start:
                                description: HH:MM:SS.
                                type: string
                              end:
                                description: HH:MM:SS.
                                type: string
                        timesLocation:
                          description: The time zone of those times, such as Europe/Stockholm.
                          type: string
                    natsLimits:
                      description: Limits on each connection.
                      type: object
                      properties:
                        subs:
                          default: -1
                          description: Subscriptions. -1 is no limit.
                          type: integer
                          format: int64
                        data:
                          default: -1
                          description: Bytes. -1 is no limit.
                          type: integer
                          format: int64
                        payload:
                          default: -1
                          description: Bytes in one message. -1 is no limit.
                          type: integer
                          format: int64
                    bearerToken:
                      description: The JWT alone lets a client in, without the seed.
                      type: boolean
                    allowedConnectionTypes:
                      description: How it may connect. By default, in every way.
                      type: array
                      items:
                        type: string
                    tags:
                      description: Such as team:blue, which a signing key's scope reads as {{tag(team)}}. They are put in lower case.
                      type: array
                      items:
                        type: string
                signerChangedAt:
                  description: When it last got new creds because its signing key was rotated.
                  type: string
                earlierCreds:
                  description: Creds that have been replaced other than by a rotation, and are not revoked yet.
                  type: array
                  items:
                    type: object
                    properties:
                      key:
                        type: string
                        description: The user's public key in them.
                      validUntil:
                        type: string
                        format: date-time
                        description: When they are revoked.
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
  name: accountexports.nauth.io
  labels:
    app.kubernetes.io/part-of: authloom
spec:
  group: nauth.io
  scope: Namespaced
  names:
    kind: AccountExport
    plural: accountexports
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
        - name: Account
          type: string
          jsonPath: .spec.accountName
        - name: Rules
          type: string
          jsonPath: .status.conditions[?(@.type=="ValidRules")].reason
        - name: Adopted
          type: string
          jsonPath: .status.conditions[?(@.type=="AdoptedByAccount")].reason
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
          description: Exports that an Account adopts, all or none.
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
                - accountName
                - rules
              properties:
                accountName:
                  type: string
                  minLength: 1
                  description: An Account in this namespace.
                rules:
                  minItems: 1
                  type: array
                  description: What to export.
                  items:
                    type: object
                    required:
                      - subject
                      - type
                    properties:
                      name:
                        description: A name for people.
                        type: string
                      subject:
                        type: string
                        description: The subject in the exporter's account. It may have wildcards.
                      type:
                        type: string
                        enum:
                          - stream
                          - service
                        description: A stream of messages, or a service that answers requests.
                      responseType:
                        description: How a service answers. Singleton by default.
                        type: string
                        enum:
                          - Singleton
                          - Stream
                          - Chunked
                      responseThreshold:
                        description: How long a service may take to answer, in nanoseconds.
                        type: integer
                        format: int64
                      serviceLatency:
                        description: Measures a service's latency.
                        type: object
                        required:
                          - sampling
                          - results
                        properties:
                          sampling:
                            type: integer
                            description: Percent of requests, or 0 for those with tracing headers.
                          results:
                            type: string
                            description: The subject to which measurements go.
                      accountTokenPosition:
                        description: The position, from 1, of a * in the subject that must be the importer's account ID.
                        type: integer
                      advertise:
                        description: List the export publicly.
                        type: boolean
                      allowTrace:
                        description: Let message traces enter this account. For services only.
                        type: boolean
                      tokenReq:
                        description: Makes it private. Authloom issues an activation token to each Account that may import it.
                        type: boolean
                      importers:
                        type: array
                        description: With tokenReq, the only Accounts that get a token. Another namespace still needs consent.
                        items:
                          type: object
                          required:
                            - name
                          properties:
                            name:
                              type: string
                              description: Name of the Account.
                            namespace:
                              default: ""
                              description: Its namespace. Empty means that of this object.
                              type: string
                      revocations:
                        description: "By account ID, or * for all: the Unix time up to which its tokens are revoked."
                        type: object
                        additionalProperties:
                          type: integer
                          format: int64
            status:
              type: object
              properties:
                operatorVersion:
                  description: The value of --nats-operator-version.
                  type: string
                reconcileTimestamp:
                  description: When status last changed.
                  type: string
                  format: date-time
                accountID:
                  description: The ID of the Account.
                  type: string
                desiredClaim:
                  description: The last valid rules, which the Account takes into its JWT.
                  type: object
                  properties:
                    observedGeneration:
                      type: integer
                      format: int64
                      description: The generation that these rules come from.
                    rules:
                      type: array
                      description: The rules.
                      items:
                        type: object
                        properties:
                          name:
                            description: A name for people.
                            type: string
                          subject:
                            type: string
                            description: The subject in the exporter's account. It may have wildcards.
                          type:
                            type: string
                            description: A stream of messages, or a service that answers requests.
                          responseType:
                            description: How a service answers. Singleton by default.
                            type: string
                          responseThreshold:
                            description: How long a service may take to answer, in nanoseconds.
                            type: integer
                            format: int64
                          serviceLatency:
                            description: Measures a service's latency.
                            type: object
                            properties:
                              sampling:
                                type: integer
                                description: Percent of requests, or 0 for those with tracing headers.
                              results:
                                type: string
                                description: The subject to which measurements go.
                          accountTokenPosition:
                            description: The position, from 1, of a * in the subject that must be the importer's account ID.
                            type: integer
                          advertise:
                            description: List the export publicly.
                            type: boolean
                          allowTrace:
                            description: Let message traces enter this account. For services only.
                            type: boolean
                          tokenReq:
                            description: Makes it private. Authloom issues an activation token to each Account that may import it.
                            type: boolean
                          importers:
                            type: array
                            description: With tokenReq, the only Accounts that get a token. Another namespace still needs consent.
                            items:
                              type: object
                              properties:
                                name:
                                  type: string
                                  description: Name of the Account.
                                namespace:
                                  default: ""
                                  description: Its namespace. Empty means that of this object.
                                  type: string
                          revocations:
                            description: "By account ID, or * for all: the Unix time up to which its tokens are revoked."
                            type: object
                            additionalProperties:
                              type: integer
                              format: int64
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
  name: accountimports.nauth.io
  labels:
    app.kubernetes.io/part-of: authloom
spec:
  group: nauth.io
  scope: Namespaced
  names:
    kind: AccountImport
    plural: accountimports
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
        - name: Account
          type: string
          jsonPath: .spec.accountName
        - name: Rules
          type: string
          jsonPath: .status.conditions[?(@.type=="ValidRules")].reason
        - name: Adopted
          type: string
          jsonPath: .status.conditions[?(@.type=="AdoptedByAccount")].reason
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
          description: Imports from one exporter that an Account adopts, all or none.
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
                - accountName
                - exportAccountRef
                - rules
              properties:
                accountName:
                  type: string
                  minLength: 1
                  description: An Account in this namespace.
                exportAccountRef:
                  type: object
                  required:
                    - name
                  description: The Account that exports.
                  properties:
                    name:
                      type: string
                      description: Name of the Account.
                    namespace:
                      default: ""
                      description: Its namespace. Empty means that of this object.
                      type: string
                rules:
                  minItems: 1
                  type: array
                  description: What to import.
                  items:
                    type: object
                    required:
                      - subject
                      - type
                    properties:
                      name:
                        description: A name for people.
                        type: string
                      subject:
                        type: string
                        description: The subject in the exporter's account. It may have wildcards.
                      type:
                        type: string
                        enum:
                          - stream
                          - service
                        description: A stream of messages, or a service that answers requests.
                      localSubject:
                        description: The subject in this account, if it differs.
                        type: string
                      share:
                        description: Tell a service about the client's connection. For services only.
                        type: boolean
                      allowTrace:
                        description: Let message traces enter this account. For streams only.
                        type: boolean
            status:
              type: object
              properties:
                operatorVersion:
                  description: The value of --nats-operator-version.
                  type: string
                reconcileTimestamp:
                  description: When status last changed.
                  type: string
                  format: date-time
                accountID:
                  description: Unused.
                  type: string
                exportAccountID:
                  description: Unused.
                  type: string
                desiredClaim:
                  description: The last valid rules, which the Account takes into its JWT.
                  type: object
                  properties:
                    observedGeneration:
                      type: integer
                      format: int64
                      description: The generation that these rules come from.
                    rules:
                      type: array
                      description: The rules.
                      items:
                        type: object
                        properties:
                          name:
                            description: A name for people.
                            type: string
                          subject:
                            type: string
                            description: The subject in the exporter's account. It may have wildcards.
                          type:
                            type: string
                            description: A stream of messages, or a service that answers requests.
                          localSubject:
                            description: The subject in this account, if it differs.
                            type: string
                          share:
                            description: Tell a service about the client's connection. For services only.
                            type: boolean
                          allowTrace:
                            description: Let message traces enter this account. For streams only.
                            type: boolean
                          account:
                            type: string
                            description: The exporter's ID.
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
  name: systemmigrations.authloom.io
  labels:
    app.kubernetes.io/part-of: authloom
spec:
  group: authloom.io
  scope: Namespaced
  names:
    kind: SystemMigration
    plural: systemmigrations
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
        - name: Phase
          type: string
          jsonPath: .status.phase
        - name: To
          type: string
          jsonPath: .spec.to.name
        - name: Progress
          type: string
          jsonPath: .status.progress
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
          description: Moves Accounts to another NATS system, with their IDs and creds unchanged, or moves none.
          required:
            - spec
          x-kubernetes-validations:
            - rule: "!has(oldSelf.status) || !has(oldSelf.status.phase) || !(oldSelf.status.phase in ['Running', 'Succeeded']) || (has(self.spec.accounts) == has(oldSelf.spec.accounts) && (!has(self.spec.accounts) || self.spec.accounts == oldSelf.spec.accounts))"
              message: "spec.accounts cannot change once the migration has started: delete it and create another"
            - rule: "!has(oldSelf.status) || !has(oldSelf.status.phase) || !(oldSelf.status.phase in ['Running', 'Succeeded']) || (has(self.spec.selector) == has(oldSelf.spec.selector) && (!has(self.spec.selector) || self.spec.selector == oldSelf.spec.selector))"
              message: "spec.selector cannot change once the migration has started: delete it and create another"
            - rule: "!has(oldSelf.status) || !has(oldSelf.status.phase) || !(oldSelf.status.phase in ['Running', 'Succeeded']) || (has(self.spec.to) == has(oldSelf.spec.to) && (!has(self.spec.to) || self.spec.to == oldSelf.spec.to))"
              message: "spec.to cannot change once the migration has started: delete it and create another"
            - rule: "!has(oldSelf.status) || !has(oldSelf.status.phase) || !(oldSelf.status.phase in ['Running', 'Succeeded']) || (has(self.spec.dryRun) == has(oldSelf.spec.dryRun) && (!has(self.spec.dryRun) || self.spec.dryRun == oldSelf.spec.dryRun))"
              message: "spec.dryRun cannot change once the migration has started: delete it and create another"
            - rule: "!has(oldSelf.status) || !has(oldSelf.status.phase) || !(oldSelf.status.phase in ['Running', 'Succeeded']) || (has(self.spec.streams) == has(oldSelf.spec.streams) && (!has(self.spec.streams) || self.spec.streams == oldSelf.spec.streams))"
              message: "spec.streams cannot change once the migration has started: delete it and create another"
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
                - to
              x-kubernetes-validations:
                - rule: has(self.accounts) != has(self.selector)
                  message: exactly one of accounts or selector must be specified
              properties:
                accounts:
                  description: Accounts in this namespace.
                  minItems: 1
                  maxItems: 2000
                  type: array
                  items:
                    type: string
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                selector:
                  description: Chooses Accounts in this namespace, once, at the start.
                  type: object
                  properties:
                    matchLabels:
                      description: Labels that an Account must have.
                      type: object
                      additionalProperties:
                        type: string
                    matchExpressions:
                      description: Tests that an Account must pass.
                      type: array
                      items:
                        type: object
                        required:
                          - key
                          - operator
                        properties:
                          key:
                            type: string
                            minLength: 1
                            description: A label.
                          operator:
                            type: string
                            enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                            description: How it is tested.
                          values:
                            description: For In and NotIn.
                            type: array
                            items:
                              type: string
                to:
                  type: object
                  required:
                    - name
                  description: Where they move. The kind is NatsCluster by default.
                  properties:
                    apiGroup:
                      description: The group of the back end. nauth.io by default.
                      type: string
                    kind:
                      description: NatsCluster or System.
                      type: string
                    name:
                      type: string
                      minLength: 1
                      description: Its name.
                    namespace:
                      description: Its namespace. By default, that of this object.
                      type: string
                dryRun:
                  default: false
                  description: Only run the checks and report the plan.
                  type: boolean
                streams:
                  default: Refuse
                  description: Copy moves streams with their consumers. Their clients are locked out until the switch.
                  type: string
                  enum:
                    - Refuse
                    - Copy
                removeSource:
                  default: false
                  description: Remove the accounts at the source once their clients have left. May be set later.
                  type: boolean
                allowSplitImports:
                  default: false
                  description: Move accounts although others that they import from or export to stay behind.
                  type: boolean
                createTarget:
                  default: false
                  description: If the target does not exist, make it a NatsCluster over the legacy URL and Secrets.
                  type: boolean
                retrySeconds:
                  default: 20
                  description: About how long a failing step is tried again before the migration gives up.
                  type: integer
                  minimum: 1
                  maximum: 3600
            status:
              type: object
              properties:
                phase:
                  description: Failed means that a check refused it and nothing was changed.
                  type: string
                progress:
                  description: How many accounts are in each state.
                  type: string
                attempt:
                  description: Identifies the spec and the reconcile-at annotation of this attempt.
                  type: string
                target:
                  description: What spec.to resolved to.
                  type: object
                  properties:
                    uid:
                      type: string
                      description: Its UID.
                    name:
                      type: string
                      description: Its kind and name.
                switchedAt:
                  description: The point of no return.
                  type: string
                repeated:
                  description: The Accounts had been through this migration before, so it moved none.
                  type: boolean
                recorded:
                  description: Each Account records that it has been through this migration.
                  type: boolean
                failure:
                  description: Why it was refused or rolled back.
                  type: object
                  properties:
                    reason:
                      type: string
                      description: One word.
                    message:
                      type: string
                      description: The cause.
                accounts:
                  description: The plan, and how far each account has come.
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        description: Name of the Account.
                      id:
                        type: string
                        description: Its account ID.
                      from:
                        type: string
                        description: The UID of its source, or "legacy".
                      action:
                        type: string
                        description: "Relabel: source and target are the same servers. None: it is on the target already, or has been through this migration."
                      state:
                        type: string
                        description: The last step that it has finished.
                      beforeDigest:
                        description: Identifies the JWT that the target had for it, which a rollback puts back.
                        type: string
                      fence:
                        description: Its clients are locked out while streams are copied.
                        type: boolean
                      streams:
                        description: The streams that move with it.
                        type: array
                        items:
                          type: object
                          properties:
                            name:
                              type: string
                              description: Name of the stream.
                            lastSequence:
                              description: Its last message when it was copied.
                              type: integer
                              format: int64
                            bytes:
                              description: The size of its messages.
                              type: integer
                              format: int64
                      clients:
                        description: Connections at the source, in a dry run and while removal waits for them.
                        type: integer
                      connections:
                        description: Up to 20 of those clients, in a dry run.
                        type: array
                        items:
                          type: object
                          properties:
                            name:
                              description: The name that the client gives itself.
                              type: string
                            address:
                              type: string
                              description: Its IP address.
                            user:
                              description: Its user's public key.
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
