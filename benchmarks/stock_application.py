"""A stock `eventsourcing` application that loads and saves an order's events, and checks nothing."""

from eventsourcing.application import Application
from eventsourcing.domain import Aggregate
from psycopg.conninfo import conninfo_to_dict


class Order(Aggregate):
    class Recorded(Aggregate.Created):
        order_id: str
        data: dict

    class Happened(Aggregate.Event):
        name: str
        data: dict

    def __init__(self, order_id, data):
        self.order_id, self.data = order_id, data


class Orders(Application):
    @classmethod
    def on(cls, url, connections):
        given = {f"POSTGRES_{name.upper()}": value for name, value in conninfo_to_dict(url).items()}
        pool = {"POSTGRES_POOL_SIZE": str(connections), "PERSISTENCE_MODULE": "eventsourcing.postgres"}
        return cls(env=given | pool)

    def record(self, order_ids, data):
        orders = [Order(order_id, data) for order_id in order_ids]
        self.save(*orders)
        return [order.id for order in orders]

    def decide(self, aggregate_id, events):
        order = self.repository.get(aggregate_id)
        for name, data in events:
            order.trigger_event(Order.Happened, name=name, data=data)
        self.save(order)
