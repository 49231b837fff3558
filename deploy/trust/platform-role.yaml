# For the platform cluster: the rights that the user of --trust-platform-kubeconfig needs.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trust-access-requester
rules:
  - apiGroups: [clusters.openmcp.cloud]
    resources: [accessrequests]
    verbs: [get, list, create, delete]
  - apiGroups: ['']
    resources: [secrets]
    verbs: [get]
