# Leave out a module whose CRDs another chart or Crossplane manages: Helm refuses to take those over.
modules: [authstack, provider]

# Leaves the CRDs in place on uninstall. Deleting a CRD deletes its objects, and with them what they made.
keep: true
