from contextlib import closing

import pytest
from confluent_kafka import KafkaException, TopicPartition

from streams.kafka.clients import new_reader
from tests.streams.rig import Rig, eventually


def test_a_call_that_fails_during_a_rebalance_raises_what_it_would_elsewhere(kafka, tmp_path):
    settings = Rig(kafka, tmp_path, partitions=1).settings

    def ask(consumer, _places):
        consumer.get_watermark_offsets(TopicPartition(settings.input_topic, 99), 1)

    with closing(new_reader(settings)) as reader:
        reader.subscribe([settings.input_topic], on_assign=ask)
        with pytest.raises(KafkaException, match="watermark"):
            eventually(lambda: reader.poll(0.1))
