# Two accounts on NatsCluster nats/alpha. Billing sees the events that orders exports, and nothing else.
# The cluster's annotation authloom.io/allowed-namespaces lets this namespace in. An importer in another
# namespace would need the same annotation on the Account orders.
apiVersion: v1
kind: Namespace
metadata:
  name: messaging
---
apiVersion: nauth.io/v1alpha1
kind: Account
metadata:
  name: orders
  namespace: messaging
spec:
  natsClusterRef:
    namespace: nats
    name: alpha
  accountLimits:
    conn: 100
---
apiVersion: nauth.io/v1alpha1
kind: AccountExport
metadata:
  name: order-events
  namespace: messaging
spec:
  accountName: orders
  rules:
    - subject: orders.>
      type: stream
---
apiVersion: nauth.io/v1alpha1
kind: User
metadata:
  name: checkout
  namespace: messaging
spec:
  accountName: orders
  permissions:
    pub:
      allow: ['orders.>', '$JS.API.>']
    sub:
      allow: ['_INBOX.>']
---
apiVersion: nauth.io/v1alpha1
kind: Account
metadata:
  name: billing
  namespace: messaging
spec:
  natsClusterRef:
    namespace: nats
    name: alpha
  jetStreamEnabled: false
---
apiVersion: nauth.io/v1alpha1
kind: AccountImport
metadata:
  name: order-events
  namespace: messaging
spec:
  accountName: billing
  exportAccountRef:
    namespace: messaging
    name: orders
  rules:
    - subject: orders.>
      type: stream
---
apiVersion: nauth.io/v1alpha1
kind: User
metadata:
  name: invoicer
  namespace: messaging
spec:
  accountName: billing
