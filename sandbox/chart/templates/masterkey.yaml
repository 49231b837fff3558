{{- if eq (empty .Values.zitadel.masterkey) (empty .Values.zitadel.masterkeySecretName) }}
{{- fail "Set exactly one of zitadel.masterkey and zitadel.masterkeySecretName" }}
{{- end }}
{{- with .Values.zitadel.masterkey }}
apiVersion: v1
kind: Secret
immutable: true
metadata:
  name: {{ include "masterkeyName" $ }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{ include "labels" (list $ "") }}
  annotations: { helm.sh/hook: pre-install, helm.sh/hook-weight: "0" }
stringData:
  {{- /* Unquoted, as in the real chart: a key that YAML reads as something else must fail here too. */}}
  masterkey: {{ . }}
{{- end }}
