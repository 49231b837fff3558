# Written by `npm run generate`. Do not edit.
chart: AUTHLOOM_CHART
chartPlainHttp: AUTHLOOM_CHART_PLAIN_HTTP
helmTimeout: AUTHLOOM_HELM_TIMEOUT
helmSkipSchemaValidation: AUTHLOOM_HELM_SKIP_SCHEMA_VALIDATION
stackNamespaces: AUTHLOOM_STACK_NAMESPACES
