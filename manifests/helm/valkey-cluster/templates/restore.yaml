{{- define "valkey.restorePod" -}}
{{- $restore := include "valkey.restore" . | fromJson -}}
metadata:
  labels:
    {{- include "valkey.jobLabels" (list . "restore") | nindent 4 }}
spec:
  {{- include "valkey.podSpec" . | nindent 2 }}
  restartPolicy: Never
  containers:
    - name: restore
      {{- include "valkey.jobContainer" . | nindent 6 }}
      command: [sh, /scripts/serve.sh]
      env:
        - {name: SET, value: {{ quote $restore.set }}}
        - {name: RELEASE, value: {{ quote .Release.Name }}}
        - {name: CLAIM, value: {{ quote $restore.claim }}}
        - {name: SHARDS, value: {{ include "valkey.shards" . | quote }}}
        - name: JOB_UID
          valueFrom: {fieldRef: {fieldPath: "metadata.labels['batch.kubernetes.io/controller-uid']"}}
        {{- include "valkey.passwordEnv" . | nindent 8 }}
      volumeMounts:
        - {name: backups, mountPath: /backups, readOnly: true}
        {{- include "valkey.restoreMounts" . | nindent 8 }}
  volumes:
    - name: backups
      persistentVolumeClaim: {claimName: {{ $restore.claim }}}
    {{- include "valkey.restoreVolumes" . | nindent 4 }}
{{- end }}

{{- $restore := include "valkey.restore" . | fromJson }}
{{- $job := list . "restore" }}
{{- $name := print .Release.Name "-restore" }}
{{- if $restore.set }}
{{- $cluster := include "valkey.clusterName" . | required "restore.set needs shardwarden: true, which forms the cluster around the files" }}
{{- $record := lookup "v1" "ConfigMap" .Release.Namespace (print "shardwarden-" $cluster) | dig "data" "record.json" "{}" | fromJson }}
{{- $hasFormed := $record.formed }}
{{- if and $hasFormed .Release.IsInstall }}
{{- fail (printf "restore.set: an earlier cluster %s is still there. Try again once its pods and the ConfigMap shardwarden-%s have gone" $cluster $cluster) }}
{{- end }}
{{- if and $hasFormed (ne $restore.set (lookup "v1" "ConfigMap" .Release.Namespace $name | dig "data" "set" "")) }}
{{- fail "restore.set only starts a new release, and this one is running. Install another, or uninstall this one and delete its data claims first" }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  {{- include "valkey.jobMetadata" $job | nindent 2 }}
data:
  set: {{ quote $restore.set }}
  {{- include "valkey.jobScripts" $job | nindent 2 }}
{{- if not $hasFormed }}
{{- /* A list is not empty wherever the chart can look. */}}
{{- if and (lookup "v1" "PersistentVolumeClaim" .Release.Namespace "") (not (lookup "v1" "PersistentVolumeClaim" .Release.Namespace $restore.claim)) }}
{{- fail (printf "restore.claim: namespace %s has no claim %s" .Release.Namespace $restore.claim) }}
{{- end }}
---
{{- $pod := include "valkey.restorePod" . }}
apiVersion: batch/v1
kind: Job
metadata:
  {{- /* A Job cannot be changed, only replaced. */}}
  name: {{ $name }}-{{ sha256sum $pod | trunc 5 }}
  {{- include "valkey.jobMetadata" $job | nindent 2 }}
spec:
  podFailurePolicy:
    rules:
      - {action: FailJob, onExitCodes: {operator: In, values: [2]}}
  template:
    {{- $pod | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  {{- include "valkey.jobMetadata" $job | nindent 2 }}
spec:
  selector:
    {{- include "valkey.jobLabels" $job | nindent 4 }}
  ports:
    - {name: valkey, port: 6379}
{{- if .Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}
  {{- include "valkey.jobMetadata" $job | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "valkey.jobLabels" $job | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 6379}]
      from:
        - podSelector:
            matchLabels:
              {{- include "valkey.selector" . | nindent 14 }}
{{- end }}
{{- end }}
{{- end }}
