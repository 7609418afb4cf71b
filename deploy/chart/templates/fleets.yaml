{{- range $name, $world := .Values.worlds }}
{{- $world := $world | default dict }}
{{- $settings := mergeOverwrite (deepCopy $.Values.settings) ($world.settings | default dict) }}
---
apiVersion: agones.dev/v1
kind: Fleet
metadata:
  name: {{ printf "%s-%s" $.Release.Name $name | quote }}
spec:
  # A second server would only wait for the first one's lease.
  replicas: 1
  strategy:
    type: Recreate
  template:
    metadata:
      labels:
        tradelane/world: {{ $name | quote }}
    spec:
      ports:
        - name: game
          protocol: UDP
          containerPort: 7450
          {{- if $world.hostPort }}
          portPolicy: Static
          hostPort: {{ $world.hostPort | int }}
          {{- else }}
          portPolicy: Dynamic
          {{- end }}
      # Agones makes the liveness probe from this. A start may have to wait out a lease, and then migrate a save.
      health:
        initialDelaySeconds: 60
        periodSeconds: 5
        failureThreshold: 3
      counters:
        players:
          count: 0
          # Operators get into a full server.
          capacity: {{ add ($settings.max_players | int) 16 }}
      template:
        metadata:
          labels:
            app.kubernetes.io/name: tradelane
            app.kubernetes.io/instance: {{ $.Release.Name | quote }}
            tradelane/world: {{ $name | quote }}
        spec:
          # The last save, and then up to a minute for the players' last messages.
          terminationGracePeriodSeconds: 90
          containers:
            - name: server
              image: {{ required "give the server's image with --set image=..." $.Values.image | quote }}
              args: [serve, --system, {{ $name | quote }}, --listen, "0.0.0.0:7450", --http, "0.0.0.0:7451", --world, /tmp/server]
              env:
                - name: {{ $.Values.variablePrefix }}DATABASE
                  valueFrom:
                    secretKeyRef:
                      name: {{ $.Values.database.secretName | quote }}
                      key: {{ $.Values.database.secretKey | quote }}
                {{- range $key, $value := $settings }}
                - name: {{ $.Values.variablePrefix }}{{ upper $key }}
                  value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}
                {{- end }}
              ports:
                - name: metrics
                  containerPort: 7451
              readinessProbe:
                httpGet:
                  path: /alive
                  port: 7451
              resources:
                {{- toYaml $.Values.resources | nindent 16 }}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities:
                  drop: [ALL]
              volumeMounts:
                - name: scratch
                  mountPath: /tmp
          volumes:
            - name: scratch
              emptyDir: {}
{{- end }}
