-- Contacts that an order is on its way to. It may lift a block that is set before it lands.
CREATE TABLE exposed_contacts (
    account integer NOT NULL,
    token uuid NOT NULL, -- the sender's lease
    contact bigint NOT NULL,
    -- By Brevo's clock: the contact's last change before the order went, and when that was.
    unblocked_at timestamptz NOT NULL,
    sent_at timestamptz NOT NULL,
    PRIMARY KEY (account, token, contact)
);
