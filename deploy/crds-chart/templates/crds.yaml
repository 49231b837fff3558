{{- /* Templates rather than a crds folder, which Helm never upgrades. */}}
{{- range $path, $_ := .Files.Glob "generated/*.yaml" }}
{{- if or (has "all" $.Values.modules) (has (base $path | trimSuffix ".yaml") $.Values.modules) }}
{{- range $.Files.Get $path | splitList "\n---\n" | rest }}
{{- $crd := fromYaml . }}
{{- if $.Values.keep }}
{{- $_ := set $crd.metadata "annotations" (dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Prune=false,Delete=false") }}
{{- end }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
{{- end }}
