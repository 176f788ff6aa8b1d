"""Connects two QPs of one process through pyverbs, then sends, writes and reads."""
import pyverbs.enums as e
from pyverbs.addr import AHAttr, GlobalRoute
from pyverbs.cq import CQ
from pyverbs.device import Context
from pyverbs.mr import MR
from pyverbs.pd import PD
from pyverbs.qp import QP, QPAttr, QPCap, QPInitAttr
from pyverbs.wr import SGE, RecvWR, SendWR

SIZE = 4096
ACCESS = e.IBV_ACCESS_LOCAL_WRITE | e.IBV_ACCESS_REMOTE_WRITE | e.IBV_ACCESS_REMOTE_READ

context = Context(name='softrnic0')
pd = PD(context)


class End:
    def __init__(self):
        self.cq = CQ(context, 16)
        self.mr = MR(pd, SIZE, ACCESS)
        self.sge = SGE(self.mr.buf, SIZE, self.mr.lkey)
        self.qp = QP(pd, QPInitAttr(qp_type=e.IBV_QPT_RC, scq=self.cq, rcq=self.cq, cap=QPCap()))

    def connect(self, peer):
        attr = QPAttr()
        attr.dest_qp_num = peer.qp.qp_num
        attr.qp_access_flags = ACCESS
        attr.rnr_retry = 7
        attr.ah_attr = AHAttr(is_global=1, gr=GlobalRoute(dgid=context.query_gid(1, 0)))
        self.qp.to_rts(attr)

    def complete(self):
        count = 0
        while not count:
            count, completions = self.cq.poll()
        assert completions[0].status == e.IBV_WC_SUCCESS, completions[0]

    def post(self, opcode, peer):
        request = SendWR(opcode=opcode, num_sge=1, sg=[self.sge])
        request.set_wr_rdma(peer.mr.rkey, peer.mr.buf)
        self.qp.post_send(request)
        self.complete()


a, b = End(), End()
a.connect(b)
b.connect(a)
b.qp.post_recv(RecvWR(num_sge=1, sg=[b.sge]))
for opcode, source, sink, text in ((e.IBV_WR_SEND, a, b, b'send'),
                                   (e.IBV_WR_RDMA_WRITE, a, b, b'push'),
                                   (e.IBV_WR_RDMA_READ, b, a, b'pull')):
    data = text * (SIZE // len(text))
    source.mr.write(data, SIZE)
    a.post(opcode, b)
    assert sink.mr.read(SIZE, 0) == data
b.complete()
context.close()
print('sent, written and read')
