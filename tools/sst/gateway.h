// A directory's network interface. Requests and start-up messages use the mesh link of its own gateway.
// What the directory sends goes to the switch, and what the switch delivers here enters the mesh.
#pragma once

#include "switch.h"

namespace Postmoore {

class Gateway : public Network {
public:
    SST_ELI_REGISTER_SUBCOMPONENT(Gateway, "postmoore", "gateway", SST_ELI_ELEMENT_VERSION(1, 0, 0),
                                  "Sends a directory's responses through a postmoore.switch",
                                  SST::Interfaces::SimpleNetwork)
    SST_ELI_DOCUMENT_PORTS({"switch", "To the switch", {"Postmoore::Light", "Postmoore::Asked"}})
    SST_ELI_DOCUMENT_SUBCOMPONENT_SLOTS({"mesh", "The link to the router", "SST::Interfaces::SimpleNetwork"})

    Gateway(SST::ComponentId_t id, SST::Params&, int networks) : Network(id) {
        mesh = loadUserSubComponent<Network>("mesh", SST::ComponentInfo::SHARE_NONE, networks);
        optical = configureLink("switch", "1ps", new SST::Event::Handler<Gateway, &Gateway::inject>(this));
        if (!mesh || !optical) fatal(CALL_INFO, 1, "a gateway needs its 'mesh' slot and its 'switch' port\n");
        mesh->setNotifyOnSend(new Network::Handler<Gateway, &Gateway::returnRoom>(this));
    }

    // The queue at the switch has no limit of its own: the cores' limits bound it.
    bool spaceToSend(int, int) override { return true; }
    bool send(Request* response, int network) override {
        response->vn = network;
        optical->send(new Light(response));
        return true;
    }
    void setNotifyOnSend(HandlerBase* handler) override { delete handler; }

    Request* recv(int network) override {
        auto* request = mesh->recv(network);
        if (request) optical->send(new Asked());
        return request;
    }

    void init(unsigned int phase) override { mesh->init(phase); }
    void setup() override { mesh->setup(); }
    void complete(unsigned int phase) override { mesh->complete(phase); }
    void finish() override { mesh->finish(); }
    void sendUntimedData(Request* request) override { mesh->sendUntimedData(request); }
    Request* recvUntimedData() override { return mesh->recvUntimedData(); }
    bool requestToReceive(int network) override { return mesh->requestToReceive(network); }
    void setNotifyOnReceive(HandlerBase* handler) override { mesh->setNotifyOnReceive(handler); }
    bool isNetworkInitialized() const override { return mesh->isNetworkInitialized(); }
    nid_t getEndpointID() const override { return mesh->getEndpointID(); }
    const SST::UnitAlgebra& getLinkBW() const override { return mesh->getLinkBW(); }

private:
    void inject(SST::Event* event) {
        auto* response = static_cast<Light*>(event)->response;
        if (!mesh->send(response, response->vn)) fatal(CALL_INFO, 1, "the switch overran a gateway's buffer\n");
        delete event;
    }

    bool returnRoom(int) {
        optical->send(new Light());
        return true;
    }

    Network* mesh;
    SST::Link* optical;
};

}  // namespace Postmoore
