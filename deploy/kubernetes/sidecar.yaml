# Seawall as a sidecar before a service on port 9000. It needs Kubernetes 1.30 or later.
# Replace both images, and make the admin listener's token:
#
#   kubectl create secret generic shop-seawall --from-literal=admin-token="$(openssl rand -hex 16)"
apiVersion: v1
kind: ConfigMap
metadata:
  name: shop-seawall
data:
  seawall.yaml: |
    inbound:
      shop:
        # Name your ingress or load balancer. Otherwise all its clients count as one, and X-Forwarded-Proto becomes http.
        # trusted_proxies: [10.0.1.0/24]
        routes:
          - {match: GET /healthz, exempt: true}
    proxy:
      - {listen: "0.0.0.0:8080", to: "http://127.0.0.1:9000", inbound: shop}
    admin: {listen: "0.0.0.0:9901", token: "${ADMIN_TOKEN}"}
    shutdown: {delay: 5s, drain: 20s}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  replicas: 2
  selector:
    matchLabels: {app: shop}
  template:
    metadata:
      labels: {app: shop}
    spec:
      terminationGracePeriodSeconds: 40
      containers:
        - name: shop
          image: shop # It is to listen on 127.0.0.1:9000, so that no request can bypass the gate.
          readinessProbe:
            httpGet: {path: /healthz, port: 8080} # through the proxy
            timeoutSeconds: 5 # With the default of 1s, an overload would take every pod out of service.
          lifecycle:
            preStop:
              sleep: {seconds: 25} # It serves on through the proxy's delay and drain.
        # An init container with restartPolicy: Always would be told to stop only after the service had gone.
        - name: seawall
          image: seawall
          args: [proxy, --policy, /etc/seawall/seawall.yaml, --log, json]
          env:
            - name: ADMIN_TOKEN
              valueFrom:
                secretKeyRef: {name: shop-seawall, key: admin-token}
          ports:
            - {name: http, containerPort: 8080}
            - {name: admin, containerPort: 9901}
          livenessProbe:
            httpGet: {path: /livez, port: admin}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 2
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 128Mi}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: policy, mountPath: /etc/seawall, readOnly: true} # With a subPath, edits would not arrive.
      volumes:
        - name: policy
          configMap: {name: shop-seawall}
---
apiVersion: v1
kind: Service
metadata:
  name: shop
spec:
  selector: {app: shop}
  ports:
    - {name: http, port: 80, targetPort: http}
