{{- define "valkey.claimCheck" -}}
metadata:
  labels:
    {{- include "valkey.jobLabels" (list . "claim") | nindent 4 }}
spec:
  {{- include "valkey.podSpec" . | nindent 2 }}
  restartPolicy: Never
  containers:
    - name: check
      {{- include "valkey.jobContainer" . | nindent 6 }}
      command: [sh, -c, "mkdir -p /backups/.writable && rmdir /backups/.writable"]
      volumeMounts: [{name: backups, mountPath: /backups}]
  volumes:
    - name: backups
      persistentVolumeClaim: {claimName: {{ .Release.Name }}-backup}
{{- end }}

{{- $backup := include "valkey.backup" . | fromJson }}
{{- $job := list . "backup" }}
{{- if $backup.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-backup
  {{- include "valkey.jobMetadata" $job | nindent 2 }}
data:
  {{- include "valkey.jobScripts" $job | nindent 2 }}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ .Release.Name }}-backup
  {{- include "valkey.jobMetadata" $job | nindent 2 }}
spec:
  schedule: {{ quote $backup.schedule }}
  timeZone: {{ quote $backup.timeZone }}
  concurrencyPolicy: Forbid
  jobTemplate:
    metadata:
      labels:
        {{- include "valkey.jobLabels" $job | nindent 8 }}
    spec:
      backoffLimit: {{ int64 $backup.retries }}
      activeDeadlineSeconds: {{ int64 $backup.timeoutSeconds }}
      template:
        metadata:
          labels:
            {{- include "valkey.jobLabels" $job | nindent 12 }}
        spec:
          {{- include "valkey.podSpec" . | nindent 10 }}
          restartPolicy: Never
          containers:
            - name: backup
              {{- include "valkey.jobContainer" . | nindent 14 }}
              command: [sh, /scripts/backup.sh]
              env:
                {{- $domain := printf "%s.svc" .Release.Namespace }}
                {{- $primary := "" }}
                {{- if not (include "valkey.isCluster" .) }}
                {{- $primary = printf "%s-0.%s.%s" .Release.Name .Release.Name $domain }}
                {{- with include "valkey.clusterName" . }}
                {{- $primary = printf "%s-rw.%s" . $domain }}
                {{- end }}
                {{- end }}
                - {name: RELEASE, value: {{ quote .Release.Name }}}
                - {name: PRIMARY, value: {{ quote $primary }}}
                - {name: POD_DOMAIN, value: {{ .Release.Name }}.{{ $domain }}}
                - {name: PODS, value: {{ include "valkey.pods" . | quote }}}
                - {name: REPLICAS_PER_SHARD, value: {{ int64 .Values.replicasPerShard | quote }}}
                - {name: KEEP, value: {{ int64 $backup.keep | quote }}}
                - name: POD_NAME
                  valueFrom: {fieldRef: {fieldPath: metadata.name}}
                {{- include "valkey.passwordEnv" . | nindent 16 }}
              volumeMounts:
                - {name: backups, mountPath: /backups}
                - {name: scripts, mountPath: /scripts}
                - {name: passwords, mountPath: /etc/valkey-passwords}
          volumes:
            - name: backups
              persistentVolumeClaim: {claimName: {{ $backup.claim }}}
            - name: scripts
              configMap: {name: {{ .Release.Name }}-backup}
            {{- include "valkey.passwordsVolume" . | nindent 12 }}
{{- if not $backup.existingClaim }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ $backup.claim }}
  {{- include "valkey.jobMetadata" $job | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
spec:
  accessModes: [ReadWriteOnce]
  {{- with $backup.storageClass }}
  storageClassName: {{ . }}
  {{- end }}
  resources:
    requests:
      storage: {{ $backup.size }}
{{- if ne (lookup "v1" "PersistentVolumeClaim" .Release.Namespace $backup.claim | dig "status" "phase" "") "Bound" }}
---
# Most claims are bound only for their first pod, and `helm install --wait` would wait until the first backup.
{{- $pod := include "valkey.claimCheck" . }}
apiVersion: batch/v1
kind: Job
metadata:
  {{- /* A Job cannot be changed, only replaced. */}}
  name: {{ .Release.Name }}-claim-{{ sha256sum $pod | trunc 5 }}
  {{- include "valkey.jobMetadata" (list . "claim") | nindent 2 }}
spec:
  template:
    {{- $pod | nindent 4 }}
{{- end }}
{{- end }}
{{- end }}
