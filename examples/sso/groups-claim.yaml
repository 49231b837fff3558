# Zitadel's own claim for roles is nested. Most apps want a flat list, such as "groups": ["staff"].
apiVersion: zitadel.zitadel.m.crossplane.io/v1alpha1
kind: Action
metadata:
  name: groups
  namespace: sso
spec:
  providerConfigRef: { kind: ClusterProviderConfig, name: company-admin }
  forProvider:
    orgIdRef: { name: acme }
    # The name of the script's function.
    name: addGroups
    script: |
      function addGroups(ctx, api) {
        const groups = [];
        const grants = ctx.v1.user.grants ? ctx.v1.user.grants.grants : [];
        grants.forEach((grant) => grant.roles.forEach((role) => groups.push(role)));
        api.v1.claims.setClaim('groups', groups);
      }
---
# Runs it for ID tokens, userinfo and introspection.
apiVersion: trigger.zitadel.m.crossplane.io/v1alpha1
kind: Actions
metadata:
  name: groups
  namespace: sso
spec:
  providerConfigRef: { kind: ClusterProviderConfig, name: company-admin }
  forProvider:
    flowType: FLOW_TYPE_CUSTOMISE_TOKEN
    triggerType: TRIGGER_TYPE_PRE_USERINFO_CREATION
    actionIdsRefs: [{ name: groups }]
