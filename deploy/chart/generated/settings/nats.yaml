# Written by `npm run generate`. Do not edit.
natsClusterRef: AUTHLOOM_NATS_CLUSTER_REF
natsClusterRefOptional: AUTHLOOM_NATS_CLUSTER_REF_OPTIONAL
natsUrl: AUTHLOOM_NATS_URL
natsOperatorNamespace: AUTHLOOM_NATS_OPERATOR_NAMESPACE
natsOperatorVersion: AUTHLOOM_NATS_OPERATOR_VERSION
