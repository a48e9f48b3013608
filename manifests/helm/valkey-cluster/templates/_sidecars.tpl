{{- define "valkey.sidecars" -}}
{{- range .Values.sidecars }}
{{- if has .name (list "valkey" "restore") }}
{{- fail (printf "sidecars: the name %s is taken by a container of the chart" .name) }}
{{- end }}
{{- $security := include "valkey.containerSecurity" $ | fromYaml }}
{{- mergeOverwrite (dict "securityContext" $security) . | list | toYaml | nindent 0 }}
{{- end }}
{{- end }}

{{/* As a JSON list of a Service's ports. */}}
{{- define "valkey.sidecarPorts" -}}
{{- $ports := list }}
{{- range $sidecar := .Values.sidecars }}
{{- range .ports }}
{{- if or (has (int .containerPort) (list 6379 16379)) (has .name (list "valkey" "bus")) }}
{{- fail (printf "sidecars: %s cannot have the ports 6379 and 16379, or name one valkey or bus: those are the server's" $sidecar.name) }}
{{- end }}
{{- $ports = append $ports (dict "name" (.name | default "") "port" (int .containerPort) "protocol" (.protocol | default "TCP")) }}
{{- end }}
{{- end }}
{{- toJson $ports }}
{{- end }}
