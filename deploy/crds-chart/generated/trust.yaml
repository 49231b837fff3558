# Written by `npm run generate`. Do not edit.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: issuerregistrations.authloom.io
  labels:
    app.kubernetes.io/part-of: authloom
spec:
  group: authloom.io
  scope: Cluster
  names:
    kind: IssuerRegistration
    plural: issuerregistrations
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
        - name: Namespace
          type: string
          jsonPath: .spec.owner.namespace
        - name: Owner
          type: string
          jsonPath: .spec.owner.name
        - name: Issuer
          type: string
          jsonPath: .spec.issuerURL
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
          description: "Authloom's record of an issuer that this cluster trusts. The worker writes it: annotate a ControlPlane instead."
          required:
            - spec
          x-kubernetes-validations:
            - rule: self.metadata.name == self.spec.owner.source + '-' + self.spec.owner.uid
              message: the name must be SOURCE-UID of spec.owner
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
                - owner
                - issuerURL
                - audiences
                - algorithms
                - keys
                - keySet
              properties:
                owner:
                  type: object
                  required:
                    - source
                    - uid
                    - name
                  description: The object that answers for the issuer.
                  properties:
                    source:
                      type: string
                      enum:
                        - controlplane
                      description: The kind of owner, and the first part of the user name prefix.
                    uid:
                      type: string
                      minLength: 1
                      maxLength: 36
                      description: The owner's UID, and the second part of the prefix.
                    namespace:
                      description: The owner's namespace, whose quota the issuer counts against.
                      type: string
                      minLength: 1
                    name:
                      type: string
                      minLength: 1
                      description: The owner's name.
                issuerURL:
                  type: string
                  minLength: 1
                  maxLength: 2048
                  description: The issuer, exactly as its tokens name it.
                audiences:
                  minItems: 1
                  type: array
                  description: A token must have one of these audiences.
                  items:
                    type: string
                    minLength: 1
                ca:
                  description: PEM certificates that verify the issuer's server. Absent for a public CA.
                  type: string
                  minLength: 1
                algorithms:
                  minItems: 1
                  type: array
                  description: The algorithms that the issuer signs with.
                  items:
                    type: string
                    enum:
                      - RS256
                      - RS384
                      - RS512
                      - ES256
                      - ES384
                      - ES512
                      - PS256
                      - PS384
                      - PS512
                keys:
                  type: string
                  pattern: ^[0-9a-f]+$
                  description: A digest of the issuer's public keys. A change makes the API server fetch them again.
                keySet:
                  maxItems: 32
                  type: array
                  description: Those keys, for the mirror.
                  items:
                    type: object
                    required:
                      - kty
                    properties:
                      kty:
                        type: string
                        enum:
                          - RSA
                          - EC
                        description: The key's type.
                      kid:
                        description: The ID by which a token names the key.
                        type: string
                        maxLength: 256
                      use:
                        description: What the key is for.
                        type: string
                        maxLength: 16
                      alg:
                        description: The algorithm that it signs with.
                        type: string
                        maxLength: 16
                      "n":
                        description: An RSA key's modulus.
                        type: string
                        maxLength: 1367
                        pattern: ^[A-Za-z0-9_-]+$
                      e:
                        description: An RSA key's exponent.
                        type: string
                        maxLength: 11
                        pattern: ^[A-Za-z0-9_-]+$
                      crv:
                        description: An EC key's curve.
                        type: string
                        maxLength: 16
                      x:
                        description: An EC key's first coordinate.
                        type: string
                        maxLength: 88
                        pattern: ^[A-Za-z0-9_-]+$
                      "y":
                        description: An EC key's second coordinate.
                        type: string
                        maxLength: 88
                        pattern: ^[A-Za-z0-9_-]+$
                requestedAt:
                  description: When the owner last asked for the issuer to be published.
                  type: string
                  minLength: 1
                withdrawn:
                  description: The issuer is being revoked.
                  type: boolean
            status:
              type: object
              properties:
                state:
                  description: "Written: in the file. Loaded: the API server runs that file. Published: written where loading cannot be seen. OnTrial: left out while the cause of a failed reload is sought. LeftOut: unreachable, but it keeps its place. Refused: it has no place."
                  type: string
                trial:
                  description: The group of issuers with which it is tried next.
                  type: string
                blocksReload:
                  description: The API server failed to reload because of this issuer.
                  type: boolean
                check:
                  description: The owner's last look at the issuer.
                  type: object
                  properties:
                    confirmedBy:
                      description: What showed that the API server has the issuer. Absent until the first grant has ended.
                      type: string
                    verifiedAt:
                      description: When the issuer was last shown to belong to its owner.
                      type: string
                    basis:
                      description: A digest of the owner's endpoints at that time.
                      type: string
                    keysChangedAt:
                      description: When the keys were last seen to rotate.
                      type: string
                    failingSince:
                      description: The start of the grace period.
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
  name: issuermirrors.authloom.io
  labels:
    app.kubernetes.io/part-of: authloom
spec:
  group: authloom.io
  scope: Cluster
  names:
    kind: IssuerMirror
    plural: issuermirrors
    categories:
      - authloom
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Issuer
          type: string
          jsonPath: .issuer
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: A trusted issuer's discovery document and key set, for the API server to read. The worker writes it.
          required:
            - issuer
            - jwks_uri
            - keys
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            issuer:
              type: string
              minLength: 1
              maxLength: 2048
              description: The issuer, exactly as its tokens name it.
            jwks_uri:
              type: string
              minLength: 1
              description: The address of this object, which is the key set too.
            keys:
              maxItems: 32
              type: array
              description: The issuer's public keys, as they were when it was last checked. None once it is revoked.
              items:
                type: object
                required:
                  - kty
                properties:
                  kty:
                    type: string
                    enum:
                      - RSA
                      - EC
                    description: The key's type.
                  kid:
                    description: The ID by which a token names the key.
                    type: string
                    maxLength: 256
                  use:
                    description: What the key is for.
                    type: string
                    maxLength: 16
                  alg:
                    description: The algorithm that it signs with.
                    type: string
                    maxLength: 16
                  "n":
                    description: An RSA key's modulus.
                    type: string
                    maxLength: 1367
                    pattern: ^[A-Za-z0-9_-]+$
                  e:
                    description: An RSA key's exponent.
                    type: string
                    maxLength: 11
                    pattern: ^[A-Za-z0-9_-]+$
                  crv:
                    description: An EC key's curve.
                    type: string
                    maxLength: 16
                  x:
                    description: An EC key's first coordinate.
                    type: string
                    maxLength: 88
                    pattern: ^[A-Za-z0-9_-]+$
                  "y":
                    description: An EC key's second coordinate.
                    type: string
                    maxLength: 88
                    pattern: ^[A-Za-z0-9_-]+$
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: issuerpublishers.authloom.io
  labels:
    app.kubernetes.io/part-of: authloom
spec:
  group: authloom.io
  scope: Cluster
  names:
    kind: IssuerPublisher
    plural: issuerpublishers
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
        - name: Mirror
          type: string
          jsonPath: .status.mirror.url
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
          description: How far Authloom has got with the authentication file, and whether the mirror is in use. The worker writes it.
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              type: object
              properties: {}
              default: {}
            status:
              type: object
              properties:
                mirror:
                  description: The mirror in use. Absent while the API server calls the issuers.
                  type: object
                  properties:
                    url:
                      type: string
                      description: The address at which the API server reads itself.
                    ca:
                      description: PEM certificates that verify it.
                      type: string
                trial:
                  description: An address that is being tried, with an entry that is no tenant's.
                  type: object
                  properties:
                    url:
                      type: string
                      description: The address at which the API server reads itself.
                    ca:
                      description: PEM certificates that verify it.
                      type: string
                    startedAt:
                      type: string
                      description: When the trial began.
                    endsAt:
                      description: When it has failed. Set once its entry is in the file.
                      type: string
                failure:
                  description: An address with which the API server did not load the file.
                  type: object
                  properties:
                    url:
                      type: string
                      description: The address at which the API server reads itself.
                    ca:
                      description: PEM certificates that verify it.
                      type: string
                    count:
                      type: integer
                      description: How often in a row.
                    retryAt:
                      type: string
                      description: The time of the next trial.
                    certain:
                      type: boolean
                      description: No tenant's issuer can have been the cause.
                obstacle:
                  description: Why the worker cannot read the mirror as the API server would.
                  type: string
                writtenAt:
                  description: When the file was last written. It goes some minutes after the API server has loaded that.
                  type: string
                reload:
                  description: The reload that the API server owes. It is noted before the write.
                  type: object
                  properties:
                    since:
                      type: string
                      description: When the wait for it began.
                    baselines:
                      description: Each replica's count of failed reloads then.
                      type: object
                      additionalProperties:
                        type: integer
                    failedAt:
                      description: When a count was seen to rise.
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
