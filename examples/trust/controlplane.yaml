# The annotation is all that a workspace admin adds.
apiVersion: core.open-control-plane.io/v2alpha1
kind: ControlPlane
metadata:
  name: my-controlplane
  namespace: project-my-team--ws-dev
  annotations:
    authentication.openmcp.cloud/trusted: 'true'
spec:
  iam: {}
