# Optional. Bind it to the worker, and the worker adds status.oidcIssuer to the ControlPlane CRD whenever an
# upgrade of the CRD drops it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trust-crd-patcher
rules:
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [controlplanes.core.open-control-plane.io]
    verbs: [patch]
