{{/* The values with their defaults, as JSON: an upgrade with --reuse-values has none for values that are new. */}}
{{- define "valkey.backup" -}}
{{- $backup := dict "schedule" "0 3 * * *" "timeZone" "Etc/UTC" "keep" 7 "retries" 4 "timeoutSeconds" 3600 "size" "10Gi" }}
{{- $_ := set $backup "resources" (dict "requests" (dict "cpu" "10m" "memory" "32Mi")) }}
{{- range $key, $value := .Values.backup }}
{{- $_ := set $backup $key $value }}
{{- end }}
{{- set $backup "claim" ($backup.existingClaim | default (print .Release.Name "-backup")) | toJson }}
{{- end }}

{{- define "valkey.restore" -}}
{{- $restore := .Values.restore | default dict }}
{{- dict "set" $restore.set "claim" ($restore.claim | default (include "valkey.backup" . | fromJson).claim) | toJson }}
{{- end }}

{{/* The next three take (list $ "backup") or (list $ "restore"). No selector of the members matches these labels. */}}
{{- define "valkey.jobLabels" -}}
app.kubernetes.io/name: valkey-cluster-{{ last . }}
app.kubernetes.io/part-of: {{ (first .).Release.Name }}
{{- end }}

{{- define "valkey.jobMetadata" -}}
namespace: {{ (first .).Release.Namespace }}
labels:
  {{- include "valkey.jobLabels" . | nindent 2 }}
{{- end }}

{{- define "valkey.jobScripts" -}}
{{- ((first .).Files.Glob (printf "files/{shared,%s}/*" (last .))).AsConfig }}
{{- end }}

{{- define "valkey.jobContainer" -}}
{{ include "valkey.image" . }}
terminationMessagePolicy: FallbackToLogsOnError
resources:
  {{- (include "valkey.backup" . | fromJson).resources | toYaml | nindent 2 }}
securityContext:
  {{- include "valkey.containerSecurity" . | nindent 2 }}
{{- end }}

{{/* What the restore's Job and the members both mount. */}}
{{- define "valkey.restoreVolumes" -}}
- name: restore-scripts
  configMap: {name: {{ .Release.Name }}-restore}
- name: restore-record
  configMap: {name: shardwarden-{{ include "valkey.clusterName" . }}, optional: true}
{{- end }}

{{- define "valkey.restoreMounts" -}}
- {name: restore-scripts, mountPath: /scripts}
- {name: restore-record, mountPath: /record}
{{- end }}

{{/* It does not name the set, so that the pods go on waiting while a wrong name is corrected. */}}
{{- define "valkey.restoreContainer" -}}
- name: restore
  {{- include "valkey.image" . | nindent 2 }}
  command: [sh, /scripts/receive.sh]
  env:
    - {name: SOURCE, value: {{ .Release.Name }}-restore.{{ .Release.Namespace }}.svc}
    - {name: APPEND_ONLY, value: {{ include "valkey.appendOnly" . | quote }}}
    - name: POD_NAME
      valueFrom: {fieldRef: {fieldPath: metadata.name}}
    - {name: POD_DOMAIN, value: {{ .Release.Name }}.{{ .Release.Namespace }}.svc}
    - name: LAYOUT
      valueFrom: {fieldRef: {fieldPath: "metadata.annotations['shardwarden.io/layout']"}}
    - name: SHARD
      valueFrom: {fieldRef: {fieldPath: "metadata.labels['valkey.io/shard-index']"}}
    - name: NODE
      valueFrom: {fieldRef: {fieldPath: "metadata.labels['valkey.io/node-index']"}}
    {{- include "valkey.passwordEnv" . | nindent 4 }}
  resources:
    {{- toYaml .Values.resources | nindent 4 }}
  securityContext:
    {{- include "valkey.containerSecurity" . | nindent 4 }}
  volumeMounts:
    - {name: data, mountPath: /data}
    - {name: config, mountPath: /etc/valkey}
    {{- include "valkey.restoreMounts" . | nindent 4 }}
{{- end }}
