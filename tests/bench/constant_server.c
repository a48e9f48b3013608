/* The floor of the benchmark: TLS, HTTP and limits as in the real server, but no parsing and no decision. */
#include "server/webhook/admit.h"

struct admit_outcome admit_review(const struct services *services, enum admit_route route, struct span body,
                                  struct buf *out)
{
    (void)services, (void)route, (void)body;
    buf_puts(out, "{\"apiVersion\":\"admission.k8s.io/v1\",\"kind\":\"AdmissionReview\","
                  "\"response\":{\"uid\":\"705ab4f5-6393-11e8-b7cc-42010a800002\",\"allowed\":true}}");
    return (struct admit_outcome){.status = 200, .hook = "pod", .result = "allowed"};
}
