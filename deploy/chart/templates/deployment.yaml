{{- $tls := .Values.temporal.tls }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "authloom.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "authloom.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "authloom.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "authloom.serviceAccount" . | quote }}
      # A step that outlasts the grace is cancelled, and Helm then needs time to record that.
      terminationGracePeriodSeconds: {{ add .Values.shutdownGraceSeconds 60 }}
      # A Service named authloom would otherwise add AUTHLOOM_* variables.
      enableServiceLinks: false
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "authloom.selector" . | nindent 14 }}
      {{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      containers:
        - name: worker
          image: {{ include "authloom.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [run]
          env:
            {{- include "authloom.env" . | trim | nindent 12 }}
          ports:
            - name: metrics
              containerPort: 8080
            - name: health
              containerPort: 8081
          startupProbe:
            httpGet: { path: /healthz, port: health }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: health }
            periodSeconds: 20
            timeoutSeconds: 10
          readinessProbe:
            httpGet: { path: /readyz, port: health }
            periodSeconds: 10
            timeoutSeconds: 5
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          volumeMounts:
            - name: tmp
              mountPath: /tmp
            {{- if $tls.clientSecretName }}
            - name: temporal-client
              mountPath: /etc/authloom/temporal-client
              readOnly: true
            {{- end }}
            {{- if $tls.caSecretName }}
            - name: temporal-ca
              mountPath: /etc/authloom/temporal-ca
              readOnly: true
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        # In memory, because Helm's values and a remote cluster's kubeconfig pass through it.
        - name: tmp
          emptyDir: { medium: Memory, sizeLimit: 256Mi }
        {{- with $tls.clientSecretName }}
        - name: temporal-client
          secret: { secretName: {{ quote . }} }
        {{- end }}
        {{- with $tls.caSecretName }}
        - name: temporal-ca
          secret:
            secretName: {{ quote . }}
            items: [{ key: ca.crt, path: ca.crt }]
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- if .Values.podDisruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "authloom.metadata" . | nindent 2 }}
spec:
  maxUnavailable: {{ .Values.podDisruptionBudget.maxUnavailable }}
  # While Temporal is down no replica is ready, which must not block a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "authloom.selector" . | nindent 6 }}
{{- end }}
