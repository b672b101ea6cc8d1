import java.util.Map;
import java.util.Set;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Refuses topic settings as managed services do, for topics whose names start with "managed". */
public class ManagedPolicy implements CreateTopicPolicy {
    private static final Set<String> FIXED = Set.of("delete.retention.ms", "max.compaction.lag.ms");

    public void validate(RequestMetadata request) {
        if (!request.topic().startsWith("managed")) return;
        request.configs().forEach((name, value) -> {
            boolean small = name.equals("segment.bytes") && Long.parseLong(value) < 50 << 20;
            if (small || FIXED.contains(name)) {
                throw new PolicyViolationException(name + " cannot be " + value);
            }
        });
    }

    public void configure(Map<String, ?> settings) {}

    public void close() {}
}
