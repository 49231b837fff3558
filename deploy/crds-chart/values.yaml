# Leave out a module whose CRDs another chart or Crossplane manages: Helm refuses to take those over.
modules: [authstack, provider]

# Keeps Helm and Argo CD from deleting the CRDs. A deleted CRD takes its objects with it, though not what they made.
keep: true
